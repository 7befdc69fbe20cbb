/* Warnings about aggregates. Each block leaves one partial row a group, so the table is right only
 * if its engine combines those rows as the query would have. */
#include "base/text.h"
#include "compile/warnings/lint.h"
#include "compile/warnings/lint_parts.h"
#include "sql/canonical.h"
#include "sql/functions.h"
#include "sql/parser.h"
#include "sql/type_facts.h"

#include <string.h>

/* An output column, seen from the SELECT that groups. */
typedef struct {
    const char *name;
    const SqlNode *item; /* in the outer select list */
    const SqlNode *type; /* without Nullable and LowCardinality */
    const SqlNode
        *origin; /* in the select list that groups; NULL if it does not pass straight on */
    const SqlNode *aggregate; /* the first one in `origin` */
} ModelOutput;

typedef LIST(ModelOutput) Outputs;

static bool is_engine(const Lint *lint, const char *name)
{
    return text_equal(lint->engine->text, name);
}

static const char *name_of(const SqlNode *item)
{
    return item->kind == AST_ALIAS  ? item->text
           : item->kind == AST_NAME ? sql_name_last(item)
                                    : NULL;
}

static Map items_by_name(const Lint *lint, const SqlNode *select)
{
    Map items = {.arena = lint->arena};
    SQL_CHILDREN(item, sql_child(select, AST_COLUMNS)) {
        if (name_of(item))
            map_put(&items, name_of(item), item);
    }
    return items;
}

/* Moves each origin one SELECT inward, if it merely repeats a column of that SELECT. */
static void trace_into(const Lint *lint, Outputs *outputs, const SqlNode *select)
{
    Map items = items_by_name(lint, select);
    bool has_star = sql_child(sql_child(select, AST_COLUMNS), AST_STAR);
    EACH(i, *outputs) {
        ModelOutput *output = &outputs->items[i];
        const SqlNode *value = output->origin ? lint_uncast(output->origin) : NULL;
        if (!value || value->kind != AST_NAME)
            output->origin = NULL;
        else if (map_get(&items, sql_name_last(value)) || !has_star)
            output->origin = map_get(&items, sql_name_last(value));
    }
}

/* The outputs, traced to the SELECT at `depth` in the stream. */
static Outputs trace_outputs(const Lint *lint, size_t depth)
{
    Outputs outputs = {0};
    Diags ignored = {.arena = lint->arena};
    SQL_CHILDREN(item, sql_child(lint->stream.items[0], AST_COLUMNS)) {
        const SqlNode *type = sql_type_plain(sql_cast_type(&ignored, sql_unaliased(item)));
        if (type && type->kind == AST_TYPE)
            PUSH(lint->arena, outputs, (ModelOutput){item->text, item, type, item, NULL});
    }
    for (size_t i = 1; i <= depth; i++)
        trace_into(lint, &outputs, lint->stream.items[i]);
    EACH(i, outputs)
        outputs.items[i].aggregate = lint_first_aggregate(outputs.items[i].origin);
    return outputs;
}

static bool holds_state(const ModelOutput *output)
{
    return text_ends_with(output->type->text, "AggregateFunction");
}

static bool is_key(const Lint *lint, const ModelOutput *output)
{
    return map_get(&lint->key_columns, output->name);
}

static bool has_base(const Lint *lint, const SqlNode *aggregate, const char *bases)
{
    return strstr(bases, text_format(lint->arena, " %s ", sql_aggregate_base(aggregate->text)));
}

/* The ways in which the keys of a GROUP BY are written, as canonical text. */
static Map group_keys(const Lint *lint, const SqlNode *clause)
{
    Map keys = {.arena = lint->arena};
    const SqlNode *list =
        clause->first && clause->first->kind == AST_GROUP ? clause->first : clause;
    if (list->first && list->first == list->last && list->first->kind == AST_TUPLE)
        list = list->first;
    SQL_CHILDREN(key, list) {
        const SqlNode *value = lint_uncast(key);
        map_put(&keys,
                value->kind == AST_NAME ? sql_name_last(value) : sql_canonical(lint->arena, value),
                key);
    }
    return keys;
}

static bool is_group_key(const Lint *lint, const ModelOutput *output, const Map *keys,
                         size_t position)
{
    const SqlNode *value = lint_uncast(output->origin);
    const char *name = name_of(output->origin);
    if (keys->entries.count == 0) /* GROUP BY ALL */
        return sql_column_names(lint->arena, value).count > 0;
    return (name && map_get(keys, name)) ||
           map_get(keys, value->kind == AST_NAME ? sql_name_last(value)
                                                 : sql_canonical(lint->arena, value)) ||
           (output->origin == output->item &&
            map_get(keys, text_format(lint->arena, "%zu", position + 1)));
}

/* Whether the column is computed from key columns alone, as toDate(hour) is from hour. */
static bool follows_from_key(const Lint *lint, const ModelOutput *output)
{
    SqlNodes names = sql_column_names(lint->arena, output->origin);
    EACH(i, names) {
        if (!map_get(&lint->key_columns, sql_name_last(names.items[i])))
            return false;
    }
    return true;
}

static void check_group_keys(const Lint *lint, const Outputs *outputs, const SqlNode *clause)
{
    Map keys = group_keys(lint, clause);
    EACH(i, *outputs) {
        const ModelOutput *output = &outputs->items[i];
        if (!output->origin || output->aggregate || holds_state(output) || is_key(lint, output) ||
            !is_group_key(lint, output, &keys, i) || follows_from_key(lint, output))
            continue;
        Diag *diag = diag_warning(lint->diags, CODE_GROUP_KEY_NOT_SORTED, output->item->span,
                                  "model '%s' groups by '%s', which is not in its order_by, so %s "
                                  "will merge different groups into one row",
                                  lint->model->name, output->name, lint->engine->text);
        diag_hint(diag, "add '%s' to order_by", output->name);
    }
}

static bool is_summed(const Lint *lint, const ModelOutput *output, const SqlNodes *listed)
{
    static const char *const numbers[] = {"Int", "UInt", "Float", "BFloat", "Decimal"};
    bool is_number = false, is_listed = listed->count == 0;
    for (size_t i = 0; i < COUNT(numbers); i++)
        is_number |= text_starts_with(output->type->text, numbers[i]);
    EACH(i, *listed)
        is_listed |= text_equal(listed->items[i]->text, output->name);
    return is_number && is_listed && !is_key(lint, output);
}

/* What in an expression makes the sum of its values over blocks meaningless, or NULL. */
static const char *non_additive_part(const Lint *lint, const SqlNode *expression)
{
    for (const SqlNode *node = expression; node;
         node = node->kind == AST_QUERY ? sql_skip(node, expression) : sql_next(node, expression)) {
        if (text_equal(sql_called_function(lint->arena, node), "divide") &&
            lint_first_aggregate(node->last))
            return "a ratio";
        if (node->kind != AST_CALL || !sql_is_aggregate_function(node->text))
            continue;
        if (strcasestr(node->text, "Distinct"))
            return "a distinct count";
        if (!has_base(lint, node, " count sum sumKahan sumWithOverflow sumCount groupArray "))
            return text_format(lint->arena, "%s()", node->text);
    }
    return NULL;
}

static void check_additive(const Lint *lint, const Outputs *outputs)
{
    SqlNodes listed = sql_column_names(lint->arena, lint->engine);
    EACH(i, *outputs) {
        const ModelOutput *output = &outputs->items[i];
        const char *part = output->aggregate && is_summed(lint, output, &listed)
                               ? non_additive_part(lint, output->origin)
                               : NULL;
        if (!part)
            continue;
        Diag *diag = diag_warning(lint->diags, CODE_NOT_ADDITIVE, output->aggregate->span,
                                  "SummingMergeTree will add up column '%s' of model '%s', but %s "
                                  "of two blocks is not the sum of the two results",
                                  output->name, lint->model->name, part);
        diag_hint(diag, "%s",
                  has_base(lint, output->aggregate, " min max any anyLast ")
                      ? "give it a SimpleAggregateFunction type, such as "
                        "SimpleAggregateFunction(max, Int64)"
                      : "store sums and counts and divide when reading, or store a state such as "
                        "uniqState(x)::AggregateFunction(uniq, String)");
    }
}

static void check_states(const Lint *lint, const Outputs *outputs)
{
    EACH(i, *outputs) {
        const ModelOutput *output = &outputs->items[i];
        if (!output->aggregate || holds_state(output) || is_key(lint, output) ||
            text_starts_with(output->name, "_replay_") ||
            has_base(lint, output->aggregate, " any anyLast "))
            continue;
        Diag *diag =
            diag_warning(lint->diags, CODE_AGGREGATE_NOT_COMBINED, output->item->span,
                         "column '%s' of model '%s' is no aggregate state, so "
                         "AggregatingMergeTree will keep one block's value and drop the rest",
                         output->name, lint->model->name);
        diag_hint(diag, "give it a SimpleAggregateFunction or AggregateFunction type");
    }
}

/* An engine that combines nothing is right if readers merge states, or if the newest row wins. */
static void check_combined(const Lint *lint, const Outputs *outputs, const SqlNode *select)
{
    bool is_replacing = is_engine(lint, "ReplacingMergeTree"), is_wrong = false, has_states = false;
    EACH(i, *outputs) {
        const ModelOutput *output = &outputs->items[i];
        has_states |= holds_state(output);
        if (output->aggregate && is_replacing)
            is_wrong |= !has_base(lint, output->aggregate, " max argMax any anyLast ");
        else if (output->aggregate && !text_starts_with(output->name, "_replay_"))
            is_wrong |= !holds_state(output);
    }
    if (!is_wrong && (is_replacing || has_states))
        return;
    const SqlNode *place = sql_child(select, AST_GROUP_BY);
    if (!place)
        place = lint_first_aggregate(select);
    Diag *diag = diag_warning(lint->diags, CODE_AGGREGATE_NOT_COMBINED, place->span,
                              "model '%s' aggregates each inserted block alone, and %s does not "
                              "combine the results, so live rows will differ from replayed ones",
                              lint->model->name, lint->engine->text);
    diag_hint(diag, "use SummingMergeTree or AggregatingMergeTree with the group's keys as "
                    "order_by, or aggregate in a model with 'refresh' or in a view (kind view)");
}

void lint_merging(const Lint *lint)
{
    if (!lint->model->is_aggregate)
        return;
    size_t depth = 0;
    while (depth < lint->stream.count && !lint_is_grouping(lint, lint->stream.items[depth]))
        depth++;
    if (depth == lint->stream.count)
        return;
    const SqlNode *select = lint->stream.items[depth], *keys = sql_child(select, AST_GROUP_BY);
    Outputs outputs = trace_outputs(lint, depth);
    bool is_summing = is_engine(lint, "SummingMergeTree");
    if (is_summing || is_engine(lint, "AggregatingMergeTree")) {
        if (keys)
            check_group_keys(lint, &outputs, keys);
        (is_summing ? check_additive : check_states)(lint, &outputs);
    } else if (is_engine(lint, "MergeTree") || is_engine(lint, "ReplacingMergeTree")) {
        check_combined(lint, &outputs, select);
    }
}
