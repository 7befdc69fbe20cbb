#include "plan/backfill/moves.h"

#include "plan/backfill/copies.h"
#include "plan/steps/recorded_swap.h"

/* Recovery runs the body on every node. A replica that did not read the files may have only some of
 * a partition's parts yet, and its move would drop the rest. NULL on one server. */
static const Condition *add_reader_test(Workflow *workflow, const BackfillPlan *plan)
{
    if (!plan->catalog->topology.cluster)
        return NULL;
    Condition *has_read = condition_new(workflow, "has_read_files", NULL);
    has_read->is_expected = true;
    Statement test = statement_new(
        workflow, PHASE_REALIZATION, "find_loaded_rows", NULL,
        SQL_FORMAT(workflow->arena, "SELECT count() FROM ?", copies_tally_table(plan)));
    test.nodes = NODES_ONE_PER_SHARD;
    workflow_add_test(workflow, test, has_read);
    return has_read;
}

/* The landing table comes first, so that no model has a row that a rebuild would not give it. */
void add_moves(Workflow *workflow, const BackfillPlan *plan)
{
    const Source *source = plan->request->source;
    Strings subjects = {0};
    PUSH(workflow->arena, subjects, source->relation);
    SwapStep *swap = workflow_add_swap(workflow, subjects, source->name);
    INSIDE(workflow, &swap->body) {
        const Condition *has_read = add_reader_test(workflow, plan);
        WHERE(workflow, has_read) {
            EACH(i, plan->flow.tables)
                add_copy_moves(workflow, backfill_copies(plan), i, &plan->tables[i].partitions);
        }
        add_load_records(workflow, plan->catalog, source->name, &plan->records, &plan->files);
    }
    swap_seal(workflow, plan->catalog, swap);
}
