/* A TEST block: the roles of its CTEs, and the models that it has to run. */
#include "base/text.h"
#include "compile/artifact_paths.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "compile/outputs.h"
#include "resource/lookup.h"
#include "sql/parser.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Compiler *compiler;
    const CheckBlock *block;
    SqlTest *test;
    Map ctes;       /* name to AST_CTE */
    Map targets;    /* name to Model */
    Map reached;    /* the names of all that the walk upstream has met */
    bool is_broken; /* something that the walk depends on was wrong */
} TestDraft;

static const char *after_prefix(const char *name, const char *prefix)
{
    return text_starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

static const char *mocked_name(const char *cte)
{
    return after_prefix(cte, "__ref__") ? after_prefix(cte, "__ref__")
                                        : after_prefix(cte, "__source__");
}

static bool is_macro_role(const char *name)
{
    return text_equal(name, MACRO_ACTUAL) || text_equal(name, MACRO_EXPECTED);
}

static bool is_model_role(const char *name)
{
    return mocked_name(name) || after_prefix(name, "__expected__") ||
           after_prefix(name, "__assert__");
}

static bool is_reserved(const char *name)
{
    static const char *const prefixes[] = {"__macro__", "__seed__", "__dbt_ref__", "__stb_"};
    static const char *names[] = {
        "__udf_actual__", "__udf_expected__",    "__table_fn_actual__", "__table_fn_expected__",
        "__actual",       "__actual__projected", "__missing__",         "__unexpected__",
    };
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        if (text_starts_with(name, prefixes[i]))
            return true;
    }
    return strings_contain(&(Strings){names, COUNT(names), COUNT(names)}, name);
}

static Span name_span(const SqlNode *cte)
{
    SqlLexer lexer = sql_lexer(cte->span);
    return sql_scan_significant(&lexer).span;
}

static Diag *refuse(TestDraft *draft, Span span, const char *problem)
{
    draft->is_broken = true;
    return diag_error(draft->compiler->diags, CODE_TEST_SHAPE, span, "%s", problem);
}

/* What is wrong with a CTE's name in this test, or NULL. */
static const char *name_problem(const TestDraft *draft, const char *name)
{
    bool is_macro_test = draft->test->mode == TEST_MACRO;
    if (map_get(&draft->ctes, name))
        return "is defined twice";
    if (is_reserved(name))
        return "is a reserved name";
    if (text_equal(mocked_name(name), "") || text_equal(name, "__expected__") ||
        text_equal(name, "__assert__"))
        return "needs a name after its prefix";
    if (is_macro_test && is_model_role(name))
        return "cannot stand in a test of 'mode macro'";
    return !is_macro_test && is_macro_role(name) ? "needs 'mode macro' in the test's header" : NULL;
}

/* The body is `WITH name AS (...), ... SELECT 1`. */
static bool read_ctes(TestDraft *draft, const SqlNode *tree)
{
    const SqlNode *select = tree->first;
    const SqlNode *with = select->kind == AST_SELECT ? sql_child(select, AST_WITH) : NULL;
    const SqlNode *columns = with ? with->next : NULL;
    if (!with || select->next || columns->kind != AST_COLUMNS || columns->next ||
        columns->first->next || columns->first->kind != AST_NUMBER ||
        !text_equal(columns->first->text, "1")) {
        diag_hint(refuse(draft, columns ? columns->span : tree->span,
                         "a test is WITH, its CTEs, and then exactly SELECT 1"),
                  "mocks are __ref__<name> or __source__<name>; rows to compare are "
                  "__expected__<model>");
        return false;
    }
    Arena *arena = draft->compiler->arena;
    draft->test->is_recursive = !text_equal(with->text, "WITH");
    SQL_CHILDREN(cte, with) {
        const char *problem = cte->kind == AST_CTE ? name_problem(draft, cte->text) : NULL;
        if (cte->kind != AST_CTE)
            refuse(draft, cte->span, "each item of a test's WITH is name AS (SELECT ...)");
        else if (problem)
            refuse(draft, name_span(cte), text_format(arena, "'%s' %s", cte->text, problem));
        else
            map_put(&draft->ctes, text_copy(arena, cte->text), cte);
    }
    return !draft->is_broken;
}

static void add_mock(TestDraft *draft, const char *cte_name, const SqlNode *cte)
{
    const char *name = mocked_name(cte_name);
    if (map_get(&draft->test->mocks, name))
        refuse(draft, name_span(cte),
               text_format(draft->compiler->arena, "'%s' is mocked twice", name));
    map_put(&draft->test->mocks, name, cte_name);
}

static void check_expected_columns(TestDraft *draft, const Model *model, const SqlNodes *outputs)
{
    Compiler *compiler = draft->compiler;
    Map known = {.arena = &compiler->scratch};
    EACH(i, model->table_columns)
        map_put(&known, model->table_columns.items[i].name, model);
    EACH(i, *outputs) {
        const char *name = output_name(outputs->items[i]);
        if (map_get(&known, name))
            continue;
        Diag *diag = diag_error(compiler->diags, CODE_EXPECTED_COLUMNS, outputs->items[i]->span,
                                "model '%s' has no column '%s'", model->name, name);
        diag_suggest_key(compiler->diags, diag, name, &known);
    }
}

static Strings names_of(Arena *arena, const SqlNodes *outputs)
{
    Strings names = {0};
    EACH(i, *outputs)
        PUSH(arena, names, text_copy(arena, output_name(outputs->items[i])));
    return names;
}

static void add_expected(TestDraft *draft, const char *cte_name, const SqlNode *cte)
{
    Compiler *compiler = draft->compiler;
    Ref ref = {.name = after_prefix(cte_name, "__expected__"), .name_span = name_span(cte)};
    Input input = names_resolve(compiler, &ref);
    SqlNodes outputs = outputs_of(compiler->diags, &compiler->scratch, cte);
    if (input.source)
        refuse(draft, ref.name_span, "only a model's rows can be expected, and this is a source");
    else if (input.model && map_get(&draft->test->mocks, ref.name))
        refuse(draft, ref.name_span,
               text_format(compiler->arena, "model '%s' is both mocked and expected", ref.name));
    draft->is_broken |= !input.model;
    if (!input.model)
        return;
    if (!map_get(&compiler->unsound, ref.name))
        check_expected_columns(draft, input.model, &outputs);
    map_put(&draft->targets, ref.name, input.model);
    PUSH(compiler->arena, draft->test->expectations,
         (Expectation){ref.name, ref.name_span, cte_name, input.model,
                       names_of(compiler->arena, &outputs)});
}

/* Adds the CTE to what is rendered. Only an assertion's refs are resolved. */
static void add_part(TestDraft *draft, const SqlNode *cte)
{
    Compiler *compiler = draft->compiler;
    TestPart part = {text_copy(compiler->arena, cte->text), query_scan(compiler->diags, cte->span),
                     .is_assertion = after_prefix(cte->text, "__assert__") != NULL};
    if (part.is_assertion) {
        query_place_refs(compiler->diags, &part.query, cte);
    } else if (part.query.refs.count > 0) {
        Diag *diag =
            diag_warning(compiler->diags, CODE_UNRESOLVED_REF, part.query.refs.items[0].span,
                         "in a test, refs are resolved only in __assert__ CTEs");
        diag_hint(diag, "to read a mock, use the name of its CTE");
        part.query.refs.count = 0;
    }
    PUSH(compiler->arena, draft->test->parts, part);
}

/* `reader` is NULL where the test itself asks for the input, at `span`. */
static void reach(TestDraft *draft, const Input *input, const Model *reader, Span span)
{
    Compiler *compiler = draft->compiler;
    draft->is_broken |= !input->source && !input->model;
    if (map_get(&draft->reached, input->name))
        return;
    map_put(&draft->reached, input->name, draft);
    if (map_get(&draft->test->mocks, input->name))
        return;
    if (input->model) {
        draft->is_broken |= map_get(&compiler->unsound, input->name) != NULL;
        PUSH(compiler->arena, draft->test->chain, input->model);
    } else if (input->source) {
        Diag *diag = diag_error(compiler->diags, CODE_MISSING_MOCK, span,
                                "test '%s' reaches source '%s', which has no mock",
                                draft->test->name, input->name);
        if (reader)
            diag_note(diag, input->span, "model '%s' reads it here", reader->name);
        diag_hint(diag, "add __source__%s AS (SELECT ...), or mock a model on the way",
                  input->name);
    }
}

static int compare_order(const void *a, const void *b)
{
    size_t left = (*(const Model *const *)a)->index, right = (*(const Model *const *)b)->index;
    return left < right ? -1 : left > right;
}

static int compare_expectations(const void *a, const void *b)
{
    return compare_order(&((const Expectation *)a)->model, &((const Expectation *)b)->model);
}

static void check_lookups(TestDraft *draft, const Query *query, const char *reader)
{
    Compiler *compiler = draft->compiler;
    for (size_t i = 0; compiler->diags->errors == 0 && i < query->refs.count; i++) {
        const Ref *ref = &query->refs.items[i];
        const char *obstacle = ref->is_lookup
                                   ? lookup_obstacle(compiler->arena, ref,
                                                     manifest_model(compiler->manifest, ref->name))
                                   : NULL;
        if (!obstacle)
            continue;
        Diag *diag = diag_error(compiler->diags, CODE_BAD_LOOKUP, draft->test->span,
                                "test '%s' has no real dictionary, and %s %s", draft->test->name,
                                reader, obstacle);
        diag_note(diag, ref->span, "it does so here");
        diag_hint(diag, "mock the model that reads the dictionary");
    }
}

static void walk_upstream(TestDraft *draft)
{
    SqlTest *test = draft->test;
    EACH(i, test->expectations) {
        const Expectation *expected = &test->expectations.items[i];
        if (expected->model)
            reach(draft, &(Input){expected->label, .model = expected->model}, NULL, expected->span);
    }
    EACH(i, test->parts) {
        const Query *query = &test->parts.items[i].query;
        inputs_check(draft->compiler, NULL, query);
        check_lookups(draft, query, "an assertion");
        EACH(j, query->refs) {
            Input input = names_resolve(draft->compiler, &query->refs.items[j]);
            if (input.model)
                map_put(&draft->targets, input.name, input.model);
            reach(draft, &input, NULL, input.span);
        }
    }
    EACH(i, test->chain) {
        const Model *model = test->chain.items[i];
        EACH(j, model->inputs)
            reach(draft, &model->inputs.items[j], model, test->span);
        EACH(j, model->feeders)
            reach(draft, &(Input){model->feeders.items[j]->name, .model = model->feeders.items[j]},
                  model, test->span);
        check_lookups(draft, &model->query,
                      text_format(draft->compiler->arena, "model '%s'", model->name));
    }
    if (test->chain.count > 1)
        qsort(test->chain.items, test->chain.count, sizeof *test->chain.items, compare_order);
}

static void mark_shadowed(TestDraft *draft)
{
    SqlTest *test = draft->test;
    Map defined = {.arena = &draft->compiler->scratch};
    EACH(i, test->chain) {
        EACH(j, test->chain.items[i]->ctes)
            map_put(&defined, test->chain.items[i]->ctes.items[j], test);
    }
    EACH(i, test->parts)
        test->parts.items[i].is_shadowed = map_get(&defined, draft->ctes.entries.items[i].key);
}

static void warn_of_unused_mocks(TestDraft *draft)
{
    Diags *diags = draft->compiler->diags;
    EACH(i, draft->test->mocks.entries) {
        const MapEntry *mock = &draft->test->mocks.entries.items[i];
        if (map_get(&draft->reached, mock->key))
            continue;
        Diag *diag = diag_warning(
            diags, CODE_UNUSED_MOCK, name_span(map_get(&draft->ctes, mock->value)),
            "nothing in test '%s' reads the mock of '%s'", draft->test->name, mock->key);
        diag_suggest_key(diags, diag, mock->key, &draft->reached);
    }
}

static void read_model_test(TestDraft *draft)
{
    SqlTest *test = draft->test;
    const MapEntry *ctes = draft->ctes.entries.items;
    EACH(i, draft->ctes.entries) {
        if (mocked_name(ctes[i].key))
            add_mock(draft, ctes[i].key, ctes[i].value);
    }
    EACH(i, draft->ctes.entries) {
        if (after_prefix(ctes[i].key, "__expected__"))
            add_expected(draft, ctes[i].key, ctes[i].value);
    }
    if (test->expectations.count > 1)
        qsort(test->expectations.items, test->expectations.count, sizeof(Expectation),
              compare_expectations);
    EACH(i, draft->ctes.entries) {
        const char *label = after_prefix(ctes[i].key, "__assert__");
        if (label)
            PUSH(draft->compiler->arena, test->expectations,
                 (Expectation){label, name_span(ctes[i].value), .cte = ctes[i].key});
    }
    if (test->mocks.entries.count == 0)
        diag_hint(refuse(draft, test->span, "the test has no mock"),
                  "add a CTE __source__<name> or __ref__<name> with the rows that go in");
    if (test->expectations.count == 0 && !draft->is_broken)
        diag_hint(refuse(draft, test->span, "the test checks nothing"),
                  "add a CTE __expected__<model> or __assert__<label>");
    if (draft->is_broken)
        return;
    walk_upstream(draft);
    mark_shadowed(draft);
    if (!draft->is_broken)
        warn_of_unused_mocks(draft);
}

static void read_macro_test(TestDraft *draft)
{
    Compiler *compiler = draft->compiler;
    const SqlNode *actual = map_get(&draft->ctes, MACRO_ACTUAL);
    const SqlNode *expected = map_get(&draft->ctes, MACRO_EXPECTED);
    if (!actual || !expected) {
        refuse(draft, draft->test->span,
               "a test of 'mode macro' needs the CTEs " MACRO_ACTUAL " and " MACRO_EXPECTED);
        return;
    }
    EACH(i, draft->block->body.outputs) {
        Span output = draft->block->body.outputs.items[i];
        if (output.start < actual->span.start || output.end > actual->span.end)
            refuse(draft, output, "in a macro test, only " MACRO_ACTUAL " may call macros");
    }
    SqlNodes got = outputs_of(compiler->diags, &compiler->scratch, actual);
    SqlNodes wanted = outputs_of(compiler->diags, &compiler->scratch, expected);
    Strings got_names = names_of(compiler->arena, &got);
    Strings wanted_names = names_of(compiler->arena, &wanted);
    const char *got_text = strings_join(compiler->arena, &got_names, ", ");
    const char *wanted_text = strings_join(compiler->arena, &wanted_names, ", ");
    if (got.count && wanted.count && !text_equal(got_text, wanted_text))
        diag_error(compiler->diags, CODE_EXPECTED_COLUMNS, name_span(expected),
                   "the expected columns are (%s), but the actual ones are (%s)", wanted_text,
                   got_text);
    PUSH(compiler->arena, draft->test->expectations,
         (Expectation){"macro", name_span(expected), MACRO_EXPECTED, NULL, wanted_names});
}

static SqlTest *compile_test(Compiler *compiler, const CheckBlock *block)
{
    Arena *scratch = &compiler->scratch;
    SqlTest *test = NEW(compiler->arena, SqlTest);
    *test = (SqlTest){.name = block->name,
                      .path = block->path,
                      .span = block->header->span,
                      .mode = (TestMode)value_integer(block->header, "mode", TEST_MODEL),
                      .is_analysed = value_integer(block->header, "sql_analysis", true),
                      .mocks.arena = compiler->arena};
    TestDraft draft = {compiler,           block, test, {.arena = scratch}, {.arena = scratch},
                       {.arena = scratch}, false};
    bool is_readable =
        block->body.text.document && !value_is(value_at(block->header, "mode"), VALUE_INVALID);
    const SqlNode *tree =
        is_readable ? query_parse(compiler->diags, scratch, sql_parse_statement, block->body.text)
                    : NULL;
    if (!tree || !read_ctes(&draft, tree))
        return test;

    EACH(i, draft.ctes.entries)
        add_part(&draft, draft.ctes.entries.items[i].value);
    if (test->mode == TEST_MACRO)
        read_macro_test(&draft);
    else
        read_model_test(&draft);
    EACH(i, draft.targets.entries)
        PUSH(compiler->arena, test->targets, draft.targets.entries.items[i].value);
    models_sort(&test->targets);
    test->artifact = artifact_path_of_test(compiler->arena, test);
    return test;
}

static int compare_tests(const void *a, const void *b)
{
    return strcmp((*(const SqlTest *const *)a)->name, (*(const SqlTest *const *)b)->name);
}

void tests_compile(Compiler *compiler)
{
    Manifest *manifest = compiler->manifest;
    CheckNames names = {"test", {.arena = compiler->arena}, {.arena = compiler->arena}};
    EACH(i, compiler->project->tests) {
        const SqlTest *test = compile_test(compiler, &compiler->project->tests.items[i]);
        arena_clear(&compiler->scratch);
        names_claim_check(compiler, &names, test->name, test->artifact, &test->span);
        PUSH(compiler->arena, manifest->tests, test);
    }
    if (manifest->tests.count > 1)
        qsort(manifest->tests.items, manifest->tests.count, sizeof *manifest->tests.items,
              compare_tests);
}
