/* Checks a query with EXPLAIN, over empty stand-ins for its inputs.
 *
 * The analyzer stops at its first error. To find the column at fault and to go on past it, a
 * model's column can be blanked: its expression gives way to a value of its declared type. */
#include "base/text.h"
#include "clickhouse/analyzer/check.h"
#include "clickhouse/codes.h"
#include "compile/statements.h"
#include "resource/lookup.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/functions.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_COMPLAINTS = 20 };

typedef struct {
    Span span;
    const char *text;
} QueryEdit;

typedef LIST(QueryEdit) QueryEdits;

typedef struct {
    const AnalyzerCheck *check;
    SqlNodes columns; /* of a model: its select list */
    bool *is_blank;
    QueryEdits edits; /* turn PREWHERE, which a stand-in cannot do, into WHERE */
    bool has_scalar_subquery;
    bool has_blanks;
    bool as_replay;   /* a real driving table is read through a subquery, as a replay reads it */
    bool vets_types;  /* ask about each type of a stand-in, since one may be what is wrong */
    bool has_guesses; /* ... and one was */
} TrialQuery;

static const Columns *columns_of(const TrialQuery *draft, const Input *input)
{
    if (input->model)
        return &input->model->table_columns;
    const Columns *pulled = map_get(&draft->check->analysis->pulled_columns, input->name);
    return pulled ? pulled : &input->source->columns;
}

static bool reads_real_table(const TrialQuery *draft, const Input *input)
{
    const Analysis *analysis = draft->check->analysis;
    bool is_declared = input->model || source_is_managed(input->source);
    if (source_is_pulled(input->source) || (input->model && input->model->kind->is_looked_up))
        return false;
    return analysis->exists && !(draft->has_scalar_subquery && is_declared) &&
           analysis->exists(input, analysis->context);
}

/* Whether the query uses a name anywhere but in `except`, which may be NULL. */
static bool mentions(const TrialQuery *draft, const char *name, const SqlNode *except)
{
    const SqlNode *query = draft->check->query;
    for (const SqlNode *node = query; node;
         node = node == except ? sql_skip(node, query) : sql_next(node, query)) {
        if ((node->kind == AST_NAME || node->kind == AST_PART) && text_equal(node->text, name))
            return true;
    }
    return false;
}

/* A column's type, or a guess if that is itself a mistake, which is reported where it is made. */
static Sql usable_type(TrialQuery *draft, const Column *column, const SqlNode *definition)
{
    if (!draft->vets_types || !check_type(draft->check, column->type).code)
        return sql_parsed(column->type);
    draft->has_guesses = draft->has_guesses || mentions(draft, column->name, definition);
    return LITERAL("String");
}

static Sql stand_in(const Input *input, void *context)
{
    TrialQuery *draft = context;
    if (reads_real_table(draft, input))
        return draft->as_replay && text_equal(input->name, draft->check->model->driving->name)
                   ? SQL_FORMAT(
                         draft->check->arena, "(SELECT COLUMNS('.') FROM ?)",
                         render_relation(&(Render){draft->check->arena,
                                                   .database = draft->check->analysis->database},
                                         input))
                   : NULL;
    SqlBuf structure = {.arena = draft->check->arena};
    EACH(i, *columns_of(draft, input)) {
        const Column *column = &columns_of(draft, input)->items[i];
        SQL(&structure, "?? ?", LITERAL_IF(i, ", "), NAME(column->name),
            usable_type(draft, column, NULL));
        /* Like the table, the stand-in leaves such a column out of `*`. */
        if (column->kind != COLUMN_STORED)
            SQL(&structure, " MATERIALIZED defaultValueOfTypeName(?)",
                TEXT(sql_text(usable_type(draft, column, NULL))));
    }
    return SQL_FORMAT(structure.arena, "null(?)", TEXT(sql_text(sql_built(&structure))));
}

static Sql over_stand_ins(TrialQuery *draft, Span sql)
{
    const Analysis *analysis = draft->check->analysis;
    Diags ignored = {.arena = draft->check->arena};
    Render render = {.arena = ignored.arena,
                     .database = analysis->database,
                     .stand_in = stand_in,
                     .context = draft,
                     .has_no_dictionaries = true};
    Query query = query_scan(&ignored, sql);
    query_place_refs(&ignored, &query, sql_parse_statement(&ignored, sql));
    return sql_parsed(render_document(&render, analysis->manifest, &query)->text);
}

static int compare_edits(const void *a, const void *b)
{
    uint32_t first = ((const QueryEdit *)a)->span.start,
             second = ((const QueryEdit *)b)->span.start;
    return (first > second) - (first < second);
}

/* The server finds that the keys of a join do not match only as it optimises the plan. Without a
 * second table that step finds nothing, and takes a quarter of the time. */
static Sql explain_options(const SqlNode *query)
{
    size_t tables = 0;
    SQL_WALK(node, query)
        tables += node->kind == AST_TABLE;
    return LITERAL_IF(tables < 2, "optimize = 0, actions = 0 ");
}

/* Sends the query with the columns from `first_blank` on blanked too. */
static AnalyzerError explain(TrialQuery *draft, size_t first_blank)
{
    const AnalyzerCheck *check = draft->check;
    Arena *arena = check->arena;
    QueryEdits edits = {0};
    EACH(i, draft->edits)
        PUSH(arena, edits, draft->edits.items[i]);
    EACH(i, draft->columns) {
        if (!draft->is_blank[i] && i < first_blank)
            continue;
        const Column *column = &check->model->columns.items[i];
        const char *type = sql_text(usable_type(draft, column, draft->columns.items[i]));
        const char *blank =
            sql_text(SQL_FORMAT(arena, " materialize(defaultValueOfTypeName(?)) AS ? ", TEXT(type),
                                NAME(column->name)));
        Span span = draft->columns.items[i]->span;
        PUSH(arena, edits, (QueryEdit){span, blank});
    }
    if (edits.count > 1)
        qsort(edits.items, edits.count, sizeof(QueryEdit), compare_edits);

    Splice text = {.text.arena = arena};
    Span rest = check->query->span;
    EACH(i, edits) {
        Span span = edits.items[i].span;
        if (span.start < rest.start)
            continue;
        splice_copy(&text, (Span){rest.document, rest.start, span.start});
        splice_replace(&text, span, edits.items[i].text);
        rest.start = span.end;
    }
    splice_copy(&text, rest);

    return check_send(check, SQL_FORMAT(arena, "EXPLAIN ??", explain_options(check->query),
                                        over_stand_ins(draft, span_whole(splice_finish(&text)))));
}

static void add_edit(TrialQuery *draft, Span span, size_t length, const char *text)
{
    span.end = span.start + (uint32_t)length;
    PUSH(draft->check->arena, draft->edits, (QueryEdit){span, text});
}

static void drop_prewhere(TrialQuery *draft, const SqlNode *prewhere)
{
    const SqlNode *where = sql_child(prewhere->parent, AST_WHERE);
    add_edit(draft, prewhere->span, strlen("PREWHERE"), where ? "WHERE (" : "WHERE");
    if (where) {
        add_edit(draft, where->span, strlen("WHERE"), ") AND (");
        add_edit(draft, (Span){where->span.document, where->span.end, 0}, 0, ")");
    }
}

/* The engine that the project gives an input's table, or NULL. */
static const char *declared_engine(const TrialQuery *draft, const Input *input)
{
    const char *engine = input->model                       ? input->model->engine
                         : source_is_managed(input->source) ? "MergeTree"
                                                            : NULL;
    return engine ? sql_local_engine(draft->check->arena, engine)->text : NULL;
}

static const SqlNode *phrase_of(const SqlNode *table, const char *word)
{
    SQL_CHILDREN(child, table) {
        if (child->kind == AST_PHRASE && text_equal(child->text, word))
            return child;
    }
    return NULL;
}

/* A stand-in takes no FINAL, so the analyzer cannot say that the real table will not either. */
static void check_final(const TrialQuery *draft, const SqlNode *table, const Input *input)
{
    const SqlNode *phrase = phrase_of(table, "FINAL");
    if (!phrase || reads_real_table(draft, input))
        return;
    const char *engine = declared_engine(draft, input);
    if (!engine || !text_equal(engine, "MergeTree"))
        return;
    AnalyzerError error = {
        .text =
            text_format(draft->check->arena,
                        "'%s' is a plain MergeTree, which does not support FINAL", input->name)};
    diag_hint(check_report(draft->check, CODE_QUERY_REFUSED, phrase->span, &error),
              "remove FINAL, or give that table an engine such as ReplacingMergeTree");
}

/* Nor does a stand-in take SAMPLE. */
static void check_sample(const TrialQuery *draft, const SqlNode *table, const Input *input)
{
    const SqlNode *sample = phrase_of(table, "SAMPLE");
    if (!sample || reads_real_table(draft, input) || (input->model && input->model->sample_by))
        return;
    const char *engine = declared_engine(draft, input);
    if (!engine || !text_ends_with(engine, "MergeTree"))
        return;
    AnalyzerError error = {
        .text =
            text_format(draft->check->arena,
                        "'%s' has no sampling key, so it does not support SAMPLE", input->name)};
    diag_hint(check_report(draft->check, CODE_QUERY_REFUSED, sample->span, &error),
              "remove SAMPLE%s", input->model ? ", or add sample_by to that model's header" : "");
}

/* The position of the model's column that holds `node`, or the number of columns. */
static size_t column_of(const TrialQuery *draft, const SqlNode *node)
{
    EACH(i, draft->columns) {
        Span column = draft->columns.items[i]->span;
        if (node->span.start >= column.start && node->span.end <= column.end)
            return i;
    }
    return draft->columns.count;
}

/* Blanks a column, unless it defines an alias that the rest of the query may need. */
static bool blank(TrialQuery *draft, size_t column)
{
    if (column == draft->columns.count)
        return false;
    const SqlNode *value = draft->columns.items[column]->first;
    for (const SqlNode *node = value; node;
         node = node->kind == AST_QUERY ? sql_skip(node, value) : sql_next(node, value)) {
        if (node->kind == AST_ALIAS)
            return false;
    }
    draft->is_blank[column] = draft->has_blanks = true;
    return true;
}

static bool is_scalar_subquery(const SqlNode *node)
{
    const SqlNode *parent = node->parent;
    if (node->kind != AST_QUERY || !parent || parent->kind == AST_QUERY ||
        parent->kind == AST_TABLE || parent->kind == AST_CTE)
        return false;
    return !(parent->kind == AST_OPERATOR && node == parent->last &&
             text_ends_with(parent->text, "IN"));
}

/* Where to point. The whole query, or text that we made, is shown as the subject's declaration. */
static Span span_of(const AnalyzerCheck *check, const SqlNode *node)
{
    bool is_placed = node != check->query && span_authored(node->span).document;
    return is_placed ? node->span : check->subject.span;
}

/* Leaves out the column that holds `node`, or else the whole query, and returns whether the rest
 * can be checked. */
static bool skip_around(TrialQuery *draft, const SqlNode *node, const char *need)
{
    size_t column = column_of(draft, node);
    if (column < draft->columns.count && draft->is_blank[column])
        return true;
    bool is_partial = blank(draft, column);
    if (is_partial)
        check_skip(draft->check, span_of(draft->check, node), true, "column '%s' %s",
                   draft->columns.items[column]->text, need);
    else
        check_skip(draft->check, span_of(draft->check, node), false, "it %s", need);
    return is_partial;
}

static const char *need_of_input(const TrialQuery *draft, const Input *input)
{
    if (columns_of(draft, input)->count > 0 || reads_real_table(draft, input))
        return NULL;
    return text_format(draft->check->arena, "reads '%s', whose columns are not known%s",
                       input->name,
                       source_is_adopted(input->source) ? "; give that source a schema" : "");
}

/* Works out the edits. Returns false, having said why, if the query cannot be checked. */
static bool prepare(TrialQuery *draft)
{
    const AnalyzerCheck *check = draft->check;
    if (check->model) {
        SQL_CHILDREN(item, sql_child(sql_first_select(check->query), AST_COLUMNS))
            PUSH(check->arena, draft->columns, item);
    }
    draft->is_blank = NEW_ARRAY(check->arena, bool, draft->columns.count);
    SQL_WALK(node, check->query)
        draft->has_scalar_subquery |= is_scalar_subquery(node);
    Diags ignored = {.arena = check->arena};
    Query query = query_scan(&ignored, check->query->span);
    query_place_refs(&ignored, &query, check->query);
    SQL_WALK(node, check->query) {
        const Ref *ref = query_ref_at(&query, node);
        const Ref *argument = node->first ? query_ref_at(&query, node->first) : NULL;
        const char *need = argument && argument->is_lookup ? NULL : check_outside_need(check, node);
        if (node->kind == AST_PREWHERE)
            drop_prewhere(draft, node);
        if (ref) {
            Input input = manifest_input(check->analysis->manifest, ref->name);
            need = ref->is_lookup ? lookup_obstacle(check->arena, ref, input.model)
                                  : need_of_input(draft, &input);
            check_final(draft, node->parent, &input);
            check_sample(draft, node->parent, &input);
        }
        if (need && !skip_around(draft, node, need))
            return false;
    }
    return true;
}

static bool is_repeated(const AnalyzerError *error, AnalyzerError again)
{
    return again.code == error->code && text_equal(again.text, error->text);
}

/* The column that draws the error, by bisection, or the number of columns if none does. */
static size_t find_column(TrialQuery *draft, const AnalyzerError *error)
{
    size_t innocent = 0, guilty = draft->columns.count;
    if (guilty == 0 || is_repeated(error, explain(draft, 0)))
        return draft->columns.count;
    while (guilty - innocent > 1) {
        size_t middle = innocent + (guilty - innocent) / 2;
        *(is_repeated(error, explain(draft, middle)) ? &guilty : &innocent) = middle;
    }
    return innocent;
}

/* The smallest node that holds all of `nodes`, which are in the order of a walk. */
static const SqlNode *common_ancestor(const SqlNodes *nodes)
{
    const SqlNode *node = nodes->items[0];
    Span last = nodes->items[nodes->count - 1]->span;
    while (node->parent && (node->span.start > last.start || node->span.end < last.end))
        node = node->parent;
    return node;
}

/* The clause that an error names, as in "Invalid type for filter in WHERE", or NULL. */
static const SqlNode *clause_named(const TrialQuery *draft, const AnalyzerError *error)
{
    static const struct {
        const char *words;
        SqlKind kind;
    } clauses[] = {{"ARRAY JOIN", AST_ARRAY_JOIN}, {"USING", AST_USING}, {"JOIN", AST_JOIN},
                   {"PREWHERE", AST_PREWHERE},     {"WHERE", AST_WHERE}, {"HAVING", AST_HAVING},
                   {"UNION", AST_SET_OPERATOR}};
    for (size_t i = 0; i < COUNT(clauses); i++) {
        if (!strstr(error->text, clauses[i].words))
            continue;
        SqlNodes found = {0};
        SQL_WALK(node, draft->check->query) {
            if (node->kind == clauses[i].kind)
                PUSH(draft->check->arena, found, node);
        }
        if (found.count == 1)
            return found.items[0];
    }
    return NULL;
}

/* The node that an error is about, as nearly as can be told. */
static const SqlNode *locate(TrialQuery *draft, const AnalyzerError *error)
{
    Arena *arena = draft->check->arena;
    SqlNodes all = analyzer_error_candidates(arena, error, draft->check->query), nodes = {0};
    if (all.count == 1)
        return all.items[0];
    bool had_guesses = draft->has_guesses;
    size_t column = find_column(draft, error);
    draft->has_guesses = had_guesses;
    if (column < draft->columns.count &&
        is_repeated(error,
                    check_type(draft->check, draft->check->model->columns.items[column].type)))
        return sql_unaliased(draft->columns.items[column])->last;
    bool is_in_column = column < draft->columns.count;
    const SqlNode *region =
        is_in_column ? draft->columns.items[column] : clause_named(draft, error);
    if (is_in_column || region)
        nodes = analyzer_error_candidates(arena, error, region);
    for (size_t i = 0; i < all.count && !is_in_column && !region; i++) {
        if (column_of(draft, all.items[i]) == draft->columns.count)
            PUSH(arena, nodes, all.items[i]);
    }

    if (nodes.count == 0)
        return region ? region : draft->check->query;
    /* A wrong name is wrong each time; of several calls of a function, only one may be. */
    bool is_each_wrong =
        error->code == SERVER_UNKNOWN_FUNCTION || !sql_called_function(arena, nodes.items[0]);
    return is_each_wrong ? nodes.items[0] : common_ancestor(&nodes);
}

static bool is_virtual_column(const char *name)
{
    static const char *const prefixes[] = {"_part",          "_block_",   "_row_exists",
                                           "_table",         "_database", "_shard_num",
                                           "_sample_factor", "_disk_name"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        if (text_starts_with(dot ? dot + 1 : name, prefixes[i]))
            return true;
    }
    return false;
}

/* A model sees only the stored columns of its driving input, but a side table's virtual ones. */
static bool may_see_virtual_columns(const TrialQuery *draft)
{
    const Model *model = draft->check->model;
    return !model || !model->kind->is_triggered || (model->inputs.count > 1 && !draft->as_replay);
}

/* Whether an error would stand against the real query over the real tables. */
static bool is_certain(const TrialQuery *draft, const AnalyzerError *error)
{
    switch (error->code) {
    case SERVER_UNKNOWN_COLUMN:
        return !check_is_inconclusive(draft->check, error) &&
               !(error->name && is_virtual_column(error->name) && may_see_virtual_columns(draft));
    case SERVER_UNKNOWN_FUNCTION:
    case SERVER_UNKNOWN_TYPE:
    case SERVER_UNKNOWN_AGGREGATE:
    case SERVER_UNKNOWN_SETTING:
    case SERVER_ARGUMENT_COUNT:
    case SERVER_ILLEGAL_FINAL:
    case SERVER_MISPLACED_AGGREGATE:
    case SERVER_ALIAS_REQUIRED:
        return true;
    case SERVER_ARGUMENT_TYPE:
    case SERVER_FILTER_TYPE:
    case SERVER_NO_COMMON_TYPE:
        return !draft->has_guesses;
    case SERVER_NOT_AGGREGATED:
        return !draft->has_blanks;
    default:
        /* A scalar subquery that ran on no rows may have yielded what real rows never would. */
        return !draft->has_guesses && !draft->has_scalar_subquery &&
               !check_is_inconclusive(draft->check, error);
    }
}

/* Whether `node` is a string with the name of one of the project's dictionaries. */
static bool spells_dictionary(const AnalyzerCheck *check, const SqlNode *node)
{
    const Model *model =
        node->kind == AST_STRING ? manifest_model(check->analysis->manifest, node->text) : NULL;
    return model && model->kind->is_looked_up;
}

/* Reports or skips what an error is about. Returns whether the rest can still be checked. */
static bool settle(TrialQuery *draft, const AnalyzerError *error, bool *is_skipped)
{
    const AnalyzerCheck *check = draft->check;
    const SqlNode *node = check_is_inconclusive(check, error) ? check->query : locate(draft, error);
    size_t column = column_of(draft, node);
    if (column < draft->columns.count && draft->is_blank[column])
        return false;
    if (!is_certain(draft, error)) {
        const char *need = text_format(check->arena, "could not be analysed here: %s", error->text);
        *is_skipped = !skip_around(draft, node, need);
        return !*is_skipped;
    }
    Diag *diag = check_report(check, CODE_QUERY_REFUSED, span_of(check, node), error);
    if (error->code == SERVER_UNKNOWN_FUNCTION && check->analysis->is_offline && check->model &&
        !diag->hint)
        diag_hint(diag, "if your server defines it, add sql_analysis false to the model's header");
    if (spells_dictionary(check, node))
        diag_hint(diag, "for the project's dictionary, write __ref(\"%s\")", node->text);
    return blank(draft, column);
}

/* The author's query is sound, so an error here is about what quarantine makes of it. The query
 * of the bad rows reads the same checked rows as that of the good ones. */
static void check_quarantine(TrialQuery *draft)
{
    const AnalyzerCheck *check = draft->check;
    Render render = {check->arena, check->analysis->database, .stand_in = stand_in,
                     .context = draft, .has_no_dictionaries = true};
    AnalyzerError error = check_send(
        check, SQL_FORMAT(check->arena, "EXPLAIN ?", render_bad_rows(&render, check->model)));
    if (!error.code || !is_certain(draft, &error))
        return;
    error.text = text_format(check->arena, "it cannot quarantine here: %s", error.text);
    diag_hint(check_report(check, CODE_QUERY_REFUSED, check->subject.span, &error),
              "add 'on_row_error fail' to its header");
}

static bool has_real_driver(const TrialQuery *draft)
{
    const Model *model = draft->check->model;
    return model && model->kind->is_triggered && reads_real_table(draft, model->driving);
}

bool check_query(const AnalyzerCheck *check)
{
    TrialQuery draft = {.check = check};
    bool is_skipped = !prepare(&draft);
    for (size_t round = 0; round < MAX_COMPLAINTS && !is_skipped; round++) {
        AnalyzerError error = explain(&draft, draft.columns.count);
        if (error.code && !draft.vets_types) {
            draft.vets_types = true;
            error = explain(&draft, draft.columns.count);
        }
        if (!error.code && !draft.as_replay && has_real_driver(&draft)) {
            draft.as_replay = true;
            error = explain(&draft, draft.columns.count);
        }
        if (!error.code && !draft.has_blanks && check->model && check->model->quarantine)
            check_quarantine(&draft);
        if (!error.code || !settle(&draft, &error, &is_skipped))
            break;
    }
    return !is_skipped;
}
