#include "compile/identity.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "compile/statements.h"
#include "resource/render.h"
#include "sql/canonical.h"
#include "sql/parser.h"

static const char *hash_query(Arena *arena, Span text)
{
    Arena scratch = {0};
    const SqlNode *tree = sql_parse_statement(&(Diags){.arena = &scratch}, text);
    const char *hash =
        hash_text(arena, tree ? sql_canonical(&scratch, tree) : span_text(&scratch, text));
    arena_free(&scratch);
    return hash;
}

static const char *hash_json(Arena *arena, json_t *value)
{
    return hash_text(arena, json_to_line(arena, value));
}

Identity identity_of_audit(Arena *arena, const Manifest *manifest, const Audit *audit)
{
    Strings models = models_names(arena, &audit->models);
    json_t *binding = json_pack("[o, s, o, o, o]", json_text(audit->name),
                                audit_severity_names[audit->severity], json_strings(&models),
                                json_text(audit->attached_to ? audit->attached_to->name : NULL),
                                json_text(audit->column));
    const Document *sent = render_document(&(Render){.arena = arena}, manifest, &audit->query);
    return (Identity){hash_json(arena, binding), hash_query(arena, audit->query.text),
                      hash_query(arena, span_whole(sent))};
}

/* The mocks and plain CTEs, as a statement. */
static Span inputs_of(Arena *arena, const SqlTest *test)
{
    Strings checks = {0}, inputs = {0};
    EACH(i, test->expectations)
        PUSH(arena, checks, test->expectations.items[i].cte);
    EACH(i, test->parts) {
        const TestPart *part = &test->parts.items[i];
        if (!strings_contain(&checks, part->name))
            PUSH(arena, inputs, span_text(arena, part->query.text));
    }
    const char *sql = text_format(arena, "WITH %s SELECT 1", strings_join(arena, &inputs, ", "));
    return span_whole(document_new(arena, test->path, sql));
}

Identity identity_of_test(Arena *arena, const Manifest *manifest, const SqlTest *test)
{
    Strings expected = {0}, asserted = {0};
    EACH(i, test->expectations) {
        const Expectation *expectation = &test->expectations.items[i];
        Strings *list = expectation->columns.count ? &expected : &asserted;
        PUSH(arena, *list, expectation->label);
    }
    strings_sort(&expected);
    strings_sort(&asserted);
    json_t *binding = json_pack("[o, s, o, o]", json_text(test->name),
                                test->mode == TEST_MACRO ? "macro" : "model",
                                json_strings(&expected), json_strings(&asserted));
    return (Identity){hash_json(arena, binding), hash_query(arena, inputs_of(arena, test)),
                      hash_query(arena, span_whole(render_test(arena, manifest, test)))};
}

Strings identity_drift(Arena *arena, const Identity *before, const Identity *now)
{
    Strings kinds = {0};
    if (!text_equal(before->binding, now->binding))
        PUSH(arena, kinds, "binding");
    if (!text_equal(before->definition, now->definition))
        PUSH(arena, kinds, "definition");
    if (!text_equal(before->execution, now->execution))
        PUSH(arena, kinds, "execution");
    return kinds;
}
