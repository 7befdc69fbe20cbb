#include "plan/replay/boundaries.h"

#include "plan/cutover.h"
#include "plan/replay/copy_history.h"
#include "plan/replay/fill.h"
#include "plan/replay/redelivery.h"
#include "plan/replay/work_tables.h"

/* A view of dead letters skips those that their table has. Where it writes to that very table, a
 * chunk would take the equal letters of an earlier one for its own. */
static bool may_be_chunked(const Plan *plan, const Handover *handover)
{
    for (size_t i = 0; !plan->fills_first && i < plan->entries.count; i++) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->model->quarantine && entry->root->handover == handover)
            return false;
    }
    return true;
}

const Condition *add_boundaries(Plan *plan, Handover *handover)
{
    add_setting_aside(plan, handover);
    if (plan->cutover->has_windows && handover->start)
        add_window(plan, handover);
    CaptureStep *capture = add_capture(plan, handover);
    if (plan->cutover->add_after_capture)
        plan->cutover->add_after_capture(plan, handover, capture);
    if (may_be_chunked(plan, handover))
        handover->parts = add_part_listing(plan, work_name(plan, handover, "snapshot"),
                                           handover->anchor.name, NODES_ONE_PER_SHARD);
    return capture->has_history;
}
