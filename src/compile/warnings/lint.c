/* Warnings about how a query meets the stream. */
#include "compile/warnings/lint.h"

#include "base/text.h"
#include "compile/warnings/lint_parts.h"
#include "resource/source_kind.h"
#include "sql/functions.h"
#include "sql/parser.h"
#include "sql/table_engine.h"

#include <string.h>

#define BLOCK_OR_HISTORY "sees one inserted block at a time live, but all history in a replay"

/* Like sql_next, but stays out of subqueries. */
static const SqlNode *next_at_level(const SqlNode *node, const SqlNode *root)
{
    return node->kind == AST_QUERY ? sql_skip(node, root) : sql_next(node, root);
}

const SqlNode *lint_first_aggregate(const SqlNode *root)
{
    for (const SqlNode *node = root; node; node = next_at_level(node, root)) {
        if (node->kind == AST_CALL && !sql_child(node, AST_OVER) &&
            sql_is_aggregate_function(node->text))
            return node;
    }
    return NULL;
}

static bool is_position(const Lint *lint, const char *column)
{
    const Source *source = lint->model->source;
    return text_equal(column, role_columns[ROLE_OFFSET]) ||
           text_equal(column, role_columns[ROLE_CURSOR]) || text_equal(column, "kafka_offset") ||
           text_equal(column, source->roles[ROLE_OFFSET]) ||
           text_equal(column, source->roles[ROLE_CURSOR]);
}

/* Whether `clause`, which may be NULL, lists a column that tells one message from another. What is
 * grouped or made distinct by such a column never spans blocks. */
static bool is_per_message(const Lint *lint, const SqlNode *clause)
{
    for (const SqlNode *item = clause ? clause->first : NULL; item; item = item->next) {
        const SqlNode *value = sql_unaliased(item);
        while (value->kind == AST_CAST)
            value = value->first;
        if (value->kind == AST_NAME && is_position(lint, sql_name_last(value)))
            return true;
    }
    return false;
}

bool lint_is_grouping(const Lint *lint, const SqlNode *select)
{
    const SqlNode *keys = sql_child(select, AST_GROUP_BY);
    const SqlNode *columns = sql_child(select, AST_COLUMNS);
    if (keys)
        return !is_per_message(lint, keys->first ? keys : columns);
    return lint_first_aggregate(columns);
}

static bool is_driving(const Lint *lint, const SqlNode *table)
{
    const Ref *ref = query_ref_at(&lint->model->query, table->first);
    return ref && ref->kind == EDGE_DRIVING;
}

static const char *key_of(const Lint *lint, const SqlNode *node)
{
    return text_format(lint->arena, "%p", (const void *)node);
}

/* Fills in the stream by following leftmost tables, and puts the tables and queries on the way in
 * `passed`. Returns the relation that ClickHouse takes as the trigger, or NULL if there is none. */
static const SqlNode *follow_stream(Lint *lint, Map *passed)
{
    SqlNodes queries = {0};
    PUSH(lint->arena, queries, lint->query);
    const SqlNode *trigger = NULL, *leftmost = sql_first_select(lint->query);
    EACH(i, queries) {
        SQL_CHILDREN(branch, queries.items[i]) {
            const SqlNode *from = sql_child(branch, AST_FROM);
            const SqlNode *inner = branch->kind == AST_QUERY ? branch : NULL;
            if (from) {
                inner = sql_query_behind(from->first);
                map_put(passed, key_of(lint, from->first), from);
                if (inner || is_driving(lint, from->first))
                    PUSH(lint->arena, lint->stream, branch);
                if (branch == leftmost && inner)
                    leftmost = sql_first_select(inner);
                else if (branch == leftmost)
                    trigger = from->first;
            }
            if (inner && !map_get(passed, key_of(lint, inner))) {
                map_put(passed, key_of(lint, inner), inner);
                PUSH(lint->arena, queries, inner);
            }
        }
    }
    return trigger;
}

static void warn_not_leftmost(const Lint *lint, const SqlNode *trigger)
{
    const Model *model = lint->model;
    Diag *diag = diag_warning(lint->diags, CODE_DRIVING_NOT_LEFTMOST, model->driving->span,
                              "the driving input '%s' is not the leftmost table of model '%s', so "
                              "its new rows will not reach the model",
                              model->driving->name, model->name);
    if (trigger)
        diag_note(diag, trigger->span, "ClickHouse runs the query on inserts into this one only");
    diag_hint(diag, "put '%s' first in FROM and join the other tables to it", model->driving->name);
}

static void check_second_reading(const Lint *lint, const Map *passed)
{
    SQL_WALK(node, lint->query) {
        if (node->kind != AST_TABLE || map_get(passed, key_of(lint, node)))
            continue;
        const SqlNode *inner = sql_query_behind(node);
        if (inner ? !map_get(passed, key_of(lint, inner)) : !is_driving(lint, node))
            continue;
        Diag *diag = diag_warning(
            lint->diags, CODE_DRIVING_READ_AGAIN, node->first->span,
            "model '%s' reads its driving input '%s' again in a %s, which " BLOCK_OR_HISTORY,
            lint->model->name, lint->model->driving->name,
            node->parent->kind == AST_JOIN ? "self-join" : "subquery");
        diag_hint(diag, "compare the stored rows with each other in a model with 'refresh', or in "
                        "a view (kind view)");
    }
}

static bool is_any_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal_any_case(name, names[i]))
            return true;
    }
    return false;
}

/* The list after the first PHRASE in `root` with this text, or NULL. */
static const SqlNode *list_after(const SqlNode *root, const char *phrase)
{
    SQL_WALK(node, root) {
        if (node->kind == AST_PHRASE && text_equal(node->text, phrase))
            return node->first;
    }
    return NULL;
}

/* What to call a node whose result depends on the other rows of the block, or NULL. */
static const char *cross_row_operation(const Lint *lint, const SqlNode *node)
{
    static const char *const running[] = {
        "neighbor",          "runningAccumulate",
        "runningDifference", "runningDifferenceStartingWithFirstValue",
        "rowNumberInBlock",  "rowNumberInAllBlocks"};
    /* That engine drops the duplicates between blocks too. */
    bool is_replacing = text_equal(lint->engine->text, "ReplacingMergeTree");
    const SqlNode *over, *windows;
    switch (node->kind) {
    case AST_DISTINCT:
        return is_replacing || is_per_message(
                                   lint, node->first ? node : sql_child(node->parent, AST_COLUMNS))
                   ? NULL
                   : "DISTINCT";
    case AST_LIMIT_BY:
        return is_replacing || is_per_message(lint, list_after(node, "BY")) ? NULL : "LIMIT BY";
    case AST_LIMIT:
    case AST_TOP:
        return "LIMIT";
    case AST_HAVING:
        return lint_is_grouping(lint, node->parent) ? "HAVING" : NULL;
    case AST_CALL:
        if (!(over = sql_child(node, AST_OVER)))
            return is_any_of(node->text, running, COUNT(running)) ? node->text : NULL;
        if (over->first->kind == AST_PART &&
            (windows = sql_child(sql_ancestor(node, AST_SELECT), AST_WINDOWS)))
            over = windows;
        return is_per_message(lint, list_after(over, "PARTITION BY")) ? NULL : "a window function";
    default:
        return NULL;
    }
}

static void warn_one_block(const Lint *lint, const SqlNode *node, const char *what)
{
    Diag *diag = diag_warning(lint->diags, CODE_ONE_BLOCK_AT_A_TIME, node->span,
                              "%s in model '%s' " BLOCK_OR_HISTORY, what, lint->model->name);
    diag_hint(diag,
              "store every row and apply it in a model with 'refresh', or in a view (kind view)%s",
              node->kind == AST_DISTINCT || node->kind == AST_LIMIT_BY
                  ? ", or drop duplicates with ReplacingMergeTree"
                  : "");
}

static void check_cross_row_operations(const Lint *lint)
{
    Strings reported = {0};
    EACH(i, lint->stream) {
        const SqlNode *select = lint->stream.items[i], *after = select->next;
        for (const SqlNode *node = select; node; node = next_at_level(node, select)) {
            const char *what = cross_row_operation(lint, node);
            if (what && !strings_contain(&reported, what)) {
                PUSH(lint->arena, reported, what);
                warn_one_block(lint, node, what);
            }
        }
        if (after && after->kind == AST_SET_OPERATOR && text_equal(after->text, "UNION DISTINCT"))
            warn_one_block(lint, after, after->text);
    }
}

/* A row that finds no match is dropped by these, and kept by the outer joins. */
static bool is_inner_join(const SqlNode *node)
{
    return node->kind == AST_JOIN && !strstr(node->text, "ANTI") &&
           (strstr(node->text, "SEMI") ||
            !(strstr(node->text, "LEFT") || strstr(node->text, "FULL")));
}

static bool names_input(const Lint *lint, const SqlNode *table, const Input *input, size_t depth)
{
    enum { DEPTH_LIMIT = 8 };
    const Ref *ref = query_ref_at(&lint->model->query, table->first);
    const SqlNode *query = depth < DEPTH_LIMIT ? sql_query_behind(table) : NULL;
    const SqlNode *from = query ? sql_child(sql_first_select(query), AST_FROM) : NULL;
    return from ? names_input(lint, from->first, input, depth + 1)
                : ref && text_equal(ref->name, input->name);
}

static void check_late_match(const Lint *lint, const Input *input, const Source *source)
{
    SQL_WALK(node, lint->query) {
        if (!is_inner_join(node) || !names_input(lint, node->first, input, 0))
            continue;
        diag_hint(diag_warning(lint->diags, CODE_MATCH_MAY_COME_LATE, node->span,
                               "model '%s' joins '%s', which source '%s' feeds on its own; a row "
                               "whose match comes late is dropped live, but kept in a replay",
                               lint->model->name, input->name, source->name),
                  "join the stored rows in a model with 'refresh'; or keep the row with a LEFT "
                  "JOIN, or a dictGet on a dictionary");
        return;
    }
}

/* An adopted table without a boundary is taken for a plain lookup. */
static bool is_live(const Source *source)
{
    return source && !source_is_pulled(source) && source->mode != BOUNDARY_NONE;
}

static void check_side_tables(const Lint *lint)
{
    const Model *model = lint->model;
    EACH(i, model->inputs) {
        const Input *input = &model->inputs.items[i];
        const Source *source = input->model ? input->model->source : input->source;
        if (source != model->source && is_live(source))
            check_late_match(lint, input, source);
        if (input == model->driving || source != model->source)
            continue;
        Diag *diag =
            diag_warning(lint->diags, CODE_SIDE_TABLE_RACES, input->span,
                         "side table '%s' is fed by '%s', as model '%s' is, so live it may "
                         "not hold the matching rows yet, and in a replay it holds later ones",
                         input->name, source->name, model->name);
        diag_hint(diag, "take the values from the driving input, or join the two tables in a model "
                        "with 'refresh' or in a view (kind view)");
    }
}

static void check_repeatable(const Lint *lint)
{
    static const char *const dice[] = {"generateUUIDv4",
                                       "generateUUIDv7",
                                       "generateULID",
                                       "generateSnowflakeID",
                                       "rand",
                                       "rand32",
                                       "rand64",
                                       "randCanonical",
                                       "randConstant",
                                       "randUniform",
                                       "randNormal",
                                       "randLogNormal",
                                       "randBinomial",
                                       "randNegativeBinomial",
                                       "randPoisson",
                                       "randBernoulli",
                                       "randExponential",
                                       "randChiSquared",
                                       "randStudentT",
                                       "randFisherF",
                                       "randomString",
                                       "randomFixedString",
                                       "randomPrintableASCII",
                                       "randomStringUTF8"};
    Strings reported = {0};
    SQL_WALK(node, lint->query) {
        bool is_call = node->kind == AST_CALL, is_clock = sql_reads_clock(node);
        if ((!is_clock && !(is_call && is_any_of(node->text, dice, COUNT(dice)))) ||
            strings_contain(&reported, node->text))
            continue;
        PUSH(lint->arena, reported, node->text);
        Diag *diag =
            diag_warning(lint->diags, CODE_NOT_REPEATABLE, node->span,
                         "%s() gives model '%s' other values in a replay than it gave live",
                         node->text, lint->model->name);
        diag_hint(diag, is_clock ? "use a time that the row carries, such as _replay_timestamp"
                                 : "derive the value from the row, as cityHash64(id) does");
    }
}

static void add_key_columns(Lint *lint, const char *key)
{
    Diags ignored = {.arena = lint->arena};
    const SqlNode *tree = sql_parse_key(&ignored, span_of_text(lint->arena, key));
    SqlNodes names = sql_column_names(lint->arena, tree);
    EACH(i, names)
        map_put(&lint->key_columns, names.items[i]->text, names.items[i]);
}

static void check_version_column(const Lint *lint)
{
    const Model *model = lint->model;
    if (!text_equal(lint->engine->text, "ReplacingMergeTree") || lint->engine->first || model->into)
        return;
    /* Rows with one key are alike if the key is all of a row, or the place of its message. */
    bool has_other_columns = false;
    EACH(i, model->columns) {
        const char *name = model->columns.items[i].name;
        bool is_key = map_get(&lint->key_columns, name);
        if (is_key && is_position(lint, name))
            return;
        has_other_columns |= !is_key && !text_starts_with(name, "_replay_");
    }
    if (!has_other_columns)
        return;
    Diag *diag =
        diag_warning(lint->diags, CODE_NO_VERSION_COLUMN, model->written.engine,
                     "ReplacingMergeTree without a version column keeps the row of model "
                     "'%s' that was inserted last, which after a replay may not be the newest",
                     model->name);
    diag_hint(diag,
              "name a column that grows with each change, as in ReplacingMergeTree(updated_at)");
}

static void lint_stream(Diags *diags, const Model *model, const SqlNode *query)
{
    if (!model->kind->is_triggered || !model->driving || !model->source)
        return;
    Arena arena = {0};
    Lint lint = {.diags = diags,
                 .arena = &arena,
                 .model = model,
                 .query = query,
                 .engine = sql_local_engine(&arena, model->engine),
                 .key_columns.arena = &arena};
    EACH(i, model->order_by)
        add_key_columns(&lint, model->order_by.items[i]);
    if (model->partition_by)
        add_key_columns(&lint, model->partition_by);

    /* A model that reads Postgres itself is refreshed whole, and never replayed. */
    if (!model->driving->source || !source_is_pulled(model->source)) {
        Map passed = {.arena = &arena};
        const SqlNode *trigger = follow_stream(&lint, &passed);
        if (trigger && is_driving(&lint, trigger)) {
            check_second_reading(&lint, &passed);
            check_cross_row_operations(&lint);
            lint_merging(&lint);
            lint_merged_input(&lint);
        } else {
            warn_not_leftmost(&lint, trigger);
        }
        check_side_tables(&lint);
        check_repeatable(&lint);
        check_version_column(&lint);
    }
    arena_free(&arena);
}

void lint_model(Diags *diags, const Model *model, const SqlNode *query)
{
    Arena arena = {0};
    Lint lint = {diags, &arena, model, .query = query};
    lint_aliases(&lint);
    if (model->quarantine)
        lint_parsing(&lint);
    arena_free(&arena);
    lint_stream(diags, model, query);
}
