#include "quality/verdict.h"

#include "base/term.h"
#include "base/text.h"

#include <string.h>

static const struct {
    const char *label, *tallied;
    Style style;
} looks[VERDICT_KINDS] = {
    [VERDICT_PASSED] = {"PASS ", "passed", STYLE_GREEN},
    [VERDICT_WARNING] = {"WARN ", "warned", STYLE_YELLOW},
    [VERDICT_FAILED] = {"FAIL ", "failed", STYLE_RED},
    [VERDICT_ERROR] = {"ERROR", "could not run", STYLE_RED},
    [VERDICT_DEFERRED] = {"DEFER", "deferred", STYLE_DIM},
};

void verdict_paint(Buf *out, bool colour, Verdict verdict)
{
    term_paint(out, colour, looks[verdict].style, looks[verdict].label);
}

const char *verdict_tally(Arena *arena, const size_t counts[VERDICT_KINDS])
{
    Strings parts = {0};
    for (Verdict verdict = 0; verdict < VERDICT_KINDS; verdict++) {
        if (counts[verdict] > 0)
            PUSH(arena, parts,
                 text_format(arena, "%zu %s", counts[verdict], looks[verdict].tallied));
    }
    return strings_join(arena, &parts, ", ");
}

bool verdict_is_text_type(Arena *arena, const char *type)
{
    return sql_type_is(arena, type, TYPE_STRING) || sql_type_is(arena, type, TYPE_ENUM);
}
