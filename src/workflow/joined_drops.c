#include "workflow/joined_drops.h"

#include "base/text.h"

/* They share one timeout. */
enum { MOST_TABLES = 10 };

static bool are_joinable(Arena *arena, const Statement *a, const Statement *b)
{
    return a->dropped_work && b->dropped_work && a->step.phase == b->step.phase &&
           text_equal(sql_text(settings_sql(arena, &a->settings)),
                      sql_text(settings_sql(arena, &b->settings)));
}

void workflow_join_drops(Workflow *workflow)
{
    Arena *arena = workflow->arena;
    Steps steps = {0};
    Statement *first = NULL;
    SqlList tables = {0};
    EACH(i, workflow->steps) {
        Step *step = workflow->steps.items[i];
        Statement *statement = step->kind == STEP_STATEMENT ? (Statement *)step : NULL;
        if (first && statement && tables.count < MOST_TABLES &&
            are_joinable(arena, first, statement)) {
            PUSH(arena, tables, statement->dropped_work);
            first->sql = drop_sql(arena, sql_join(arena, &tables, LITERAL(", ")), false);
            first->step.doing = "drop the work tables";
            continue;
        }
        PUSH(arena, steps, step);
        first = statement;
        tables.count = 0;
        if (first)
            PUSH(arena, tables, first->dropped_work);
    }
    workflow->steps = steps;
}
