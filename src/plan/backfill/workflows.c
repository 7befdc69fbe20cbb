#include "plan/backfill/workflows.h"

#include "plan/backfill/copies.h"
#include "plan/backfill/moves.h"

#define UNCHANGED "nothing was loaded, and no table was changed"

static bool has_files(const BackfillPlan *plan, FileState state)
{
    return history_files_in(plan->catalog->arena, &plan->files, state).count > 0;
}

Workflow backfill_reading(const BackfillPlan *plan)
{
    Workflow workflow = {plan->catalog->arena, .aftermath = UNCHANGED};
    if (!has_files(plan, FILE_NEW))
        return workflow;
    add_leftover_drops(&workflow, backfill_copies(plan));
    add_records_table(&workflow, plan->catalog);
    add_copies(&workflow, plan);
    add_move_trials(&workflow, backfill_copies(plan));
    add_loads(&workflow, plan);
    return workflow;
}

Workflow backfill_rereading(BackfillPlan *plan)
{
    Workflow workflow = {plan->catalog->arena, .aftermath = UNCHANGED};
    add_copy_drops(&workflow, plan);
    plan->stamp++;
    add_copies(&workflow, plan);
    add_loads(&workflow, plan);
    return workflow;
}

Workflow backfill_landing(const BackfillPlan *plan)
{
    Workflow workflow = {plan->catalog->arena,
                         .aftermath =
                             "the files land whole or not at all; another run tells which"};
    if (has_files(plan, FILE_NEW))
        add_moves(&workflow, plan);
    else
        add_load_records(&workflow, plan->catalog, plan->request->source->name, &plan->records,
                         &plan->files);
    add_copy_drops(&workflow, plan);
    return workflow;
}
