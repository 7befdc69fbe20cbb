#include "plan/replay/trial.h"

#include "plan/replay/history_query.h"
#include "plan/replay/work_tables.h"
#include "sql/quote.h"

static void add_trial(Plan *plan, const Handover *handover)
{
    /* Only the work tables of witnesses have the anchor's columns. */
    Sql columns = handover->method == HANDOVER_WITNESS
                      ? anchor_column_list(plan->arena, &handover->anchor)
                      : LITERAL("1 AS one");
    Sql query = SQL_FORMAT(plan->arena, "SELECT ? FROM ? LIMIT 1", columns,
                           plan_table(plan, handover->anchor.name));
    add_work_table_on(plan, PHASE_PREPARATION, handover, "trial", query, NODES_ONE_PER_SHARD);
    add_work_drop(plan, handover, "trial")->step.phase = PHASE_PREPARATION;
}

/* After the first, a snapshot table that the server took vouches for its anchor's columns. */
void add_work_trials(Plan *plan)
{
    bool is_first = true;
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        if (handover->method == HANDOVER_NONE || handover->anchor.is_rebuilt)
            continue;
        WHEN(&plan->workflow, is_first ? NULL : handover->snapshot_refused)
            add_trial(plan, handover);
        is_first = false;
    }
}
