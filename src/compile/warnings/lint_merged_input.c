/* An aggregate over a table whose engine merges rows away. Live it sees each row as it is inserted,
 * and in a replay whatever the merges have left by then. */
#include "base/text.h"
#include "compile/warnings/lint.h"
#include "compile/warnings/lint_parts.h"
#include "sql/functions.h"
#include "sql/parser.h"
#include "sql/table_engine.h"

#include <string.h>

typedef struct {
    const Lint *lint;
    const Model *model;
    const SqlNode *engine;
    Map lasting; /* the columns that a merge keeps each value of, or combines as their type says */
} MergedInput;

static bool has_engine(const MergedInput *input, const char *part)
{
    return strstr(input->engine->text, part);
}

static bool combines(const MergedInput *input)
{
    return has_engine(input, "Summing") || has_engine(input, "Aggregating");
}

static void add_key(MergedInput *input, const char *key)
{
    Arena *arena = input->lint->arena;
    const SqlNode *tree = sql_try_parse(arena, sql_parse_key, key);
    SQL_WALK(node, tree) {
        const SqlNode *parent = node->parent;
        if (node->kind == AST_NAME &&
            (!parent || (parent->kind != AST_CALL && parent->kind != AST_OPERATOR)))
            map_put(&input->lasting, node->text, node);
    }
}

static void add_keys(MergedInput *input)
{
    const Model *model = input->model;
    EACH(i, model->order_by)
        add_key(input, model->order_by.items[i]);
    if (model->partition_by)
        add_key(input, model->partition_by);
}

/* With a message's position in the key, only repeats of that message are merged away. */
static bool is_keyed_by_message(const MergedInput *input)
{
    return map_get(&input->lasting, role_columns[ROLE_OFFSET]) ||
           map_get(&input->lasting, role_columns[ROLE_CURSOR]);
}

static void add_combined_columns(MergedInput *input)
{
    const Model *model = input->model;
    EACH(i, model->columns) {
        const Column *column = &model->columns.items[i];
        if (text_starts_with(column->name, "_replay_") ||
            (combines(input) && sql_type_facts(input->lasting.arena, column->type).function))
            map_put(&input->lasting, column->name, column);
    }
}

static bool reads_only_lasting_columns(const MergedInput *input, const SqlNode *call)
{
    SqlNodes names = sql_column_names(input->lint->arena, call);
    EACH(i, names) {
        if (!map_get(&input->lasting, sql_name_last(names.items[i])))
            return false;
    }
    return true;
}

/* Whether `node`, which may be NULL, reads the version or the sign: the engine's first argument. */
static bool reads_engine_column(const MergedInput *input, const SqlNode *node)
{
    const SqlNode *column = input->engine->first;
    SqlNodes names = node && column ? sql_column_names(input->lint->arena, node) : (SqlNodes){0};
    EACH(i, names) {
        if (text_equal(sql_name_last(names.items[i]), column->text))
            return true;
    }
    return false;
}

static bool has_base(const MergedInput *input, const SqlNode *call, const char *bases)
{
    return strstr(bases, text_format(input->lint->arena, " %s ", sql_aggregate_base(call->text)));
}

static bool ignores_repeats(const MergedInput *input, const SqlNode *call)
{
    return strcasestr(call->text, "Distinct") ||
           text_starts_with(sql_aggregate_base(call->text), "uniq") ||
           has_base(input, call,
                    " min max any anyLast argMin argMax groupUniqArray groupBitOr groupBitAnd ");
}

/* Whether the aggregate is the same over the rows as inserted and as merged. */
static bool survives_merges(const MergedInput *input, const SqlNode *call)
{
    bool is_sum = has_base(input, call, " sum sumKahan sumWithOverflow sumMap ");
    if (has_engine(input, "Collapsing"))
        return is_sum && reads_engine_column(input, call);
    if (combines(input) && (is_sum || strstr(call->text, "Merge")))
        return call->first && sql_column_names(input->lint->arena, call->first).count > 0;
    if (has_engine(input, "Replacing") && has_base(input, call, " max argMax ") &&
        reads_engine_column(input, call->last))
        return true;
    return ignores_repeats(input, call) && reads_only_lasting_columns(input, call);
}

static const SqlNode *find_unsound_aggregate(const MergedInput *input, const SqlNode *select)
{
    const SqlNode *columns = sql_child(select, AST_COLUMNS);
    for (const SqlNode *node = columns; node;
         node = node->kind == AST_QUERY ? sql_skip(node, columns) : sql_next(node, columns)) {
        if (node->kind == AST_TYPE || sql_ancestor(node, AST_TYPE))
            continue;
        if (node->kind == AST_CALL && !sql_child(node, AST_OVER) &&
            sql_is_aggregate_function(node->text) && !survives_merges(input, node))
            return node;
    }
    return NULL;
}

static const char *advice(const MergedInput *input)
{
    if (has_engine(input, "Collapsing"))
        return "weigh each row by its sign, as in sum(sign) and sum(x * sign)";
    if (combines(input))
        return "use sum() of its sums and -Merge of its states, or read the model above it";
    return "aggregate its FINAL rows in a view (kind view); to count every version, read the "
           "model or source above it";
}

void lint_merged_input(const Lint *lint)
{
    const Model *parent = lint->model->driving->model;
    MergedInput input = {lint, parent, .lasting.arena = lint->arena};
    input.engine = parent && parent->engine ? sql_local_engine(lint->arena, parent->engine) : NULL;
    if (!input.engine || text_equal(input.engine->text, "MergeTree"))
        return;
    add_keys(&input);
    if (is_keyed_by_message(&input))
        return;
    add_combined_columns(&input);
    /* Only the innermost SELECT that groups reads the input's own rows. */
    for (size_t i = lint->stream.count; i-- > 0;) {
        if (!lint_is_grouping(lint, lint->stream.items[i]))
            continue;
        const SqlNode *call = find_unsound_aggregate(&input, lint->stream.items[i]);
        if (call)
            diag_hint(diag_warning(lint->diags, CODE_AGGREGATE_OVER_MERGED_ROWS, call->span,
                                   "%s() in model '%s' sees every row that is inserted into '%s' "
                                   "live, but in a replay from that table only what %s has left",
                                   call->text, lint->model->name, parent->name, input.engine->text),
                      "%s", advice(&input));
        return;
    }
}
