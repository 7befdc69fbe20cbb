#include "plan/alter/expression_trial.h"

#include "base/text.h"
#include "sql/parser.h"

void add_expression_trial(Plan *plan, const PlanEntry *entry)
{
    Arena *arena = plan->arena;
    SqlList outputs = {0};
    EACH(i, entry->change.edits) {
        const TableDifference *edit = &entry->change.edits.items[i];
        if (edit->after && table_difference_is_of_derived(edit)) {
            const Column *column = columns_find(&entry->model->table_columns, edit->name);
            PUSH(arena, outputs,
                 SQL_FORMAT(arena, "CAST(? AS ?) AS ?", sql_parsed(column->default_sql),
                            sql_parsed(column->type), NAME(column->name)));
        } else if (edit->after && edit->part == PART_INDEX) {
            const SqlNode *index = sql_try_parse(arena, sql_parse_index, edit->after);
            PUSH(arena, outputs, sql_parsed(span_text(arena, index->first->span)));
        }
    }
    if (outputs.count == 0)
        return;
    const char *table = entry->live->name;
    Statement trial = plan_statement(plan, PHASE_PREPARATION, "try_expressions", table,
                                     SQL_FORMAT(arena, "SELECT sum(ignore(?)) FROM ?",
                                                sql_join(arena, &outputs, LITERAL(", ")),
                                                plan_table(plan, table)));
    trial.step.doing = text_format(arena, "compute the new columns and indexes of '%s'", table);
    trial.nodes = NODES_ONE_PER_SHARD;
    trial.is_long = true;
    workflow_add(&plan->workflow, trial);
}
