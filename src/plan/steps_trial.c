/* Most work tables are made after the drops, so one like them is made and dropped before. */
#include "plan/history.h"
#include "plan/steps.h"
#include "sql/quote.h"

static void add_trial(Plan *plan, const Handover *handover)
{
    /* Only the work tables of witnesses have the anchor's columns. */
    const char *columns = handover->method == HANDOVER_WITNESS
                              ? anchor_column_list(plan->arena, &handover->anchor)
                              : "1 AS one";
    size_t first = plan->workflow.steps.count;
    add_work_table(plan, handover, "trial",
                   SQL_FORMAT(plan->arena, "SELECT ? FROM ? LIMIT 1", RAW(columns),
                              RAW(plan_table(plan, handover->anchor.name))));
    add_work_drop(plan, handover, "trial");
    for (size_t i = first; i < plan->workflow.steps.count; i++)
        plan->workflow.steps.items[i]->phase = PHASE_PREPARATION;
}

/* After the first, a snapshot table that the server took vouches for its anchor's columns. */
void add_work_trials(Plan *plan)
{
    bool is_first = true;
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        if (handover->method == HANDOVER_NONE || handover->anchor.is_rebuilt)
            continue;
        size_t first = plan->workflow.steps.count;
        add_trial(plan, handover);
        if (!is_first)
            make_conditional(plan, first, work_flag(plan, handover, "snapshot_refused"));
        is_first = false;
    }
}
