#include "plan/steps/recorded_swap.h"

#include "plan/steps/common.h"
#include "workflow/swap_record.h"

SwapStep *add_swap(Plan *plan, const PlanEntries *entries)
{
    Strings names = {0};
    EACH(i, *entries)
        PUSH(plan->arena, names, entries->items[i]->model->name);
    return workflow_add_swap(&plan->workflow, names, entries->items[0]->model->name);
}

/* The first node comes last, so that its record stands for them all; see finish_swap.h. */
static void add_on_each_node(Workflow *workflow, const Catalog *catalog, Phase phase,
                             const char *verb, const char *doing, Sql sql, Sql sent)
{
    const Topology *topology = &catalog->topology;
    Strings others = {0};
    for (size_t i = 1; topology->cluster && topology->kind == DATABASE_LOCAL &&
                       i < topology->cluster->nodes.count;
         i++)
        PUSH(workflow->arena, others, topology->cluster->nodes.items[i].address);
    for (int is_home = others.count == 0; is_home <= 1; is_home++) {
        Statement statement = bookkeeping_statement(workflow, phase, verb, NULL, sql);
        statement.step.doing = doing;
        statement.secret_sql = sent;
        statement.only_on = is_home ? (Strings){0} : others;
        workflow_add(workflow, statement);
    }
}

/* Artifacts and history show the steps themselves, and so leave out their copy in the record. */
void swap_seal(Workflow *workflow, const Catalog *catalog, SwapStep *swap)
{
    Arena *arena = workflow->arena;
    Sql record = target_table(catalog, SWAP_RECORD);
    const char *steps = swap_record_write(workflow, swap);
    INSIDE(workflow, &swap->opening)
        add_on_each_node(
            workflow, catalog, PHASE_PREPARATION, "record_swap", "record the swap",
            SQL_FORMAT(arena, "CREATE VIEW ? AS SELECT '<the steps below>' AS steps", record),
            SQL_FORMAT(arena, "CREATE VIEW ? AS SELECT ? AS steps", record, TEXT(steps)));
    INSIDE(workflow, &swap->closing)
        add_on_each_node(workflow, catalog, PHASE_FINALIZATION, "close_swap",
                         "remove the record of the swap",
                         SQL_FORMAT(arena, "DROP VIEW IF EXISTS ? SYNC", record), NULL);
}
