#include "plan/history/time_column.h"

#include "base/text.h"
#include "sql/canonical.h"
#include "sql/functions.h"
#include "sql/parser.h"

typedef struct {
    Arena *arena;
    Strings names; /* that the time may come from */
    Buf expressions;
    TimeColumn *found;
} Trace;

static void take_expression(Trace *trace, const SqlNode *expression)
{
    buf_printf(&trace->expressions, "%s\n", sql_canonical(trace->arena, expression));
    SQL_WALK(node, expression) {
        trace->found->reads_clock |= sql_reads_clock(node);
        trace->found->is_aggregated |=
            node->kind == AST_CALL && sql_is_aggregate_function(node->text);
        if (node->kind == AST_NAME)
            strings_add_once(trace->arena, &trace->names, sql_name_last(node));
    }
}

static void take_query(Trace *trace, const char *query)
{
    const SqlNode *tree = sql_try_parse(trace->arena, sql_parse_statement, query);
    EACH(i, trace->names) {
        SQL_WALK(node, tree) {
            if (node->kind == AST_ALIAS && text_equal(node->text, trace->names.items[i]))
                take_expression(trace, node->first);
        }
    }
}

/* A feeder that is new made none of the rows that are there. */
static bool take_model(Trace *trace, const PlanEntry *entry, bool is_of_live, bool *is_upstream)
{
    const Change *change = &entry->change;
    const Model *model = entry->model;
    if (!is_upstream[(model->into ? model->into : model)->index] ||
        (model->into && !change->baseline.view))
        return false;
    bool is_edited = change->status == QUERY_CHANGED;
    take_query(trace, is_of_live && is_edited ? change->baseline.sql : sql_text(change->sql));
    EACH(i, model->inputs) {
        if (model->inputs.items[i].model)
            is_upstream[model->inputs.items[i].model->index] = true;
    }
    return true;
}

/* Readers come after what they read, but a feeder may come after the readers of its table. */
static const char *trace_time(const Plan *plan, const PlanEntry *entry, bool is_of_live,
                              TimeColumn *found)
{
    Trace trace = {plan->arena, .expressions.arena = plan->arena, .found = found};
    PUSH(plan->arena, trace.names, entry->model->history_column);
    bool *is_upstream = NEW_ARRAY(plan->arena, bool, plan->project->models.count);
    is_upstream[entry->model->index] = true;
    for (size_t taken = 0, before = SIZE_MAX; taken != before;) {
        before = taken;
        taken = 0;
        for (size_t i = plan->entries.count; i-- > 0;)
            taken += take_model(&trace, plan->entries.items[i], is_of_live, is_upstream);
    }
    return buf_text(&trace.expressions);
}

TimeColumn time_column_of(const Plan *plan, const PlanEntry *entry)
{
    TimeColumn found = {0};
    const char *before = trace_time(plan, entry, true, &found);
    const char *after = trace_time(plan, entry, false, &found);
    found.has_moved = !text_equal(before, after);
    return found;
}
