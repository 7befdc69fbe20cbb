#include "plan/alter/linking.h"

#include "base/text.h"
#include "plan/cutover/staging.h"
#include "plan/replay/work_tables.h"

static bool has_new_ttl(const PlanEntry *entry)
{
    return entry->model->ttl &&
           table_diff_find(&entry->change.edits, &(TableDifference){.part = PART_TTL});
}

static bool can_be_linked(const Plan *plan, const PlanEntry *entry)
{
    const Candidate *candidate = entry->candidate;
    return candidate && !candidate->is_forced && !candidate->fault &&
           change_is_alterable(&entry->change) && entry->change.by_hand.count == 0 &&
           (!has_new_ttl(entry) || plan->catalog->alters_storage);
}

/* Only in a pause do the published tables hold just what the snapshot of their input gives. A
 * replicated table would take equal parts for retries. */
static bool is_still_and_whole(const Plan *plan, const PlanEntry *root)
{
    const Handover *handover = root->handover;
    return handover && handover->method == HANDOVER_PAUSE && !handover->start &&
           !handover->inexact && root->wave == 0 && !plan->catalog->topology.has_replicas &&
           root->source_plan->kafka_table && !root->source_plan->kafka_table->consumer_error;
}

void linking_choose(Plan *plan)
{
    for (size_t i = 0; plan->fills_first && i < plan->entries.count; i++) {
        PlanEntry *root = plan->entries.items[i];
        bool is_linked =
            root->root == root && can_be_linked(plan, root) && is_still_and_whole(plan, root);
        for (size_t j = 0; is_linked && j < root->propagated.count; j++)
            is_linked = can_be_linked(plan, root->propagated.items[j]);
        if (!is_linked)
            continue;
        root->is_linked = true;
        EACH(j, root->propagated)
            root->propagated.items[j]->is_linked = true;
        handover_add_risk(plan, root->handover, root->source_plan->stuck,
                          text_format(plan->arena,
                                      "'%s' may hold rows that Kafka will deliver again",
                                      root->change.baseline.relation->name));
    }
}

void add_ttl_recalculation(Plan *plan, const PlanEntry *entry, const char *table)
{
    static Setting no_wait = {"mutations_sync", "0"};
    if (!entry->is_linked || !has_new_ttl(entry))
        return;
    Sql sql = SQL_FORMAT(plan->arena, "ALTER TABLE ? MATERIALIZE TTL", plan_table(plan, table));
    workflow_add(&plan->workflow,
                 plan_statement(plan, PHASE_REPLAY, "apply_ttl_of", entry->model->name, sql))
        ->settings = (Settings){&no_wait, 1, 1};
}
