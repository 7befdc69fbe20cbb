/* TOML, with a guard in front of toml++: version 3.3 overflows its stack on long dotted keys, and
 * says little about the characters that a word processor leaves outside strings. */
#include "base/text.h"
#include "project/codes.h"
#include "project/formats.h"

#include <string.h>

/* The end of the string that starts at `start`, or of its line if it is not closed. */
static const char *skip_string(const char *start)
{
    const char triple[] = {*start, *start, *start, '\0'};
    bool is_long = text_starts_with(start, triple);
    const char *p = start + (is_long ? 3 : 1);
    for (; *p && (is_long || *p != '\n'); p++) {
        if (*p == '\\' && *start == '"' && p[1])
            p++;
        else if (is_long ? text_starts_with(p, triple) : *p == *start)
            return p + (is_long ? strspn(p, triple) : 1);
    }
    return p;
}

static void report_stray_character(Diags *diags, Span span, const char *bytes)
{
    bool is_space = text_starts_with(bytes, "\xc2\xa0");
    bool is_quote = text_starts_with(bytes, "\xe2\x80") && strchr("\x98\x99\x9c\x9d", bytes[2]);
    Diag *diag = diag_error(diags, CODE_TOML_SYNTAX, span, "invalid TOML: %s outside quotes",
                            is_space   ? "a no-break space"
                            : is_quote ? "a typographic quote"
                                       : "a non-ASCII character");
    diag_hint(diag, is_space   ? "replace it with a plain space"
                    : is_quote ? "use the straight quote \""
                               : "put the key or the value in \"quotes\"");
}

static bool is_safe_to_parse(Diags *diags, const Document *document, const Locator *locator)
{
    int dots = 0, brackets = 0;
    for (const char *p = document->text; *p;) {
        uint32_t offset = (uint32_t)(p - document->text);
        if ((unsigned char)*p >= 0x80) {
            uint32_t length = (uint32_t)utf8_length(p, document->length - offset);
            report_stray_character(diags, (Span){locator->shown, offset, offset + length}, p);
            return false;
        }
        dots = strchr("\n=,", *p) ? 0 : dots + (*p == '.');
        brackets += (*p == '[' || *p == '{') - (brackets > 0 && (*p == ']' || *p == '}'));
        if (dots >= VALUE_DEPTH_LIMIT || brackets > VALUE_DEPTH_LIMIT) {
            report_too_deep(diags, (Span){locator->shown, offset, offset + 1});
            return false;
        }
        p = *p == '#' ? p + strcspn(p, "\n") : *p == '"' || *p == '\'' ? skip_string(p) : p + 1;
    }
    return true;
}

/* Whether the line of `place` has a secret on it, which the library's message might quote. */
static bool is_on_secret_line(const Document *document, Span place)
{
    size_t start = place.start;
    while (start > 0 && document->text[start - 1] != '\n')
        start--;
    size_t length = strcspn(document->text + start, "\n");
    return memcmp(document->text + start, place.document->text + start, length) != 0;
}

static void report_syntax(Diags *diags, const Document *document, const char *problem, Span place)
{
    bool is_bare_word = strstr(problem, "could not determine value type") ||
                        strstr(problem, "parsing boolean") || strstr(problem, "parsing floating") ||
                        strstr(problem, "parsing decimal");
    if (text_starts_with(problem, "Error while parsing ") && strstr(problem, ": "))
        problem = strstr(problem, ": ") + 2;
    if (is_bare_word)
        problem = "this is not a number, a boolean or quoted text";
    else if (is_on_secret_line(document, place))
        problem = "this line is not of the form key = \"value\", or repeats a key";
    Diag *diag = diag_error(diags, CODE_TOML_SYNTAX, place, "invalid TOML: %s", problem);
    if (is_bare_word)
        diag_hint(diag, "put text in \"quotes\"");
    else if (strstr(problem, "escape sequence"))
        diag_hint(diag, "double each backslash, or use 'single quotes'");
}

const Value *toml_parse(Diags *diags, const Document *document)
{
    Locator locator = locator_make(diags->arena, document);
    if (!is_safe_to_parse(diags, document, &locator))
        return NULL;
    const char *problem;
    Span place;
    const Value *value = toml_library_parse(diags->arena, document, &locator, &problem, &place);
    if (!value) {
        report_syntax(diags, document, problem, place);
    } else if (value->depth > VALUE_DEPTH_LIMIT) {
        report_too_deep(diags, locator_span(&locator, 0, 0));
        return NULL;
    }
    return value;
}
