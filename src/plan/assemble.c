#include "plan/assemble.h"

#include "base/text.h"
#include "catalog/kept_tables.h"
#include "plan/alter/alter_steps.h"
#include "plan/attach_first.h"
#include "plan/changes/source_state.h"
#include "plan/cutover.h"
#include "plan/fill_first/order.h"
#include "plan/removal/early_drops.h"
#include "plan/replay/snapshot.h"
#include "plan/replay/trial.h"
#include "plan/steps/common.h"
#include "plan/steps/dead_letter_table.h"
#include "plan/steps/optional_records.h"
#include "plan/steps/source_objects.h"
#include "resource/source_kind.h"
#include "workflow/joined_drops.h"

static void add_cutover_steps(Plan *plan, void (*add)(Plan *))
{
    if (add)
        add(plan);
}

/* Left behind only if somebody dropped the lock of a dead run by hand. */
static void add_stale_work_drops(Plan *plan)
{
    for (int views_first = 1; views_first >= 0; views_first--) {
        Strings consumers = {0};
        bool any = false;
        EACH(i, plan->catalog->relations.entries) {
            const Relation *relation = plan->catalog->relations.entries.items[i].value;
            if (!relation->engine || !text_starts_with(relation->name, WORK_PREFIX) ||
                (relation_is(relation, "MaterializedView") ||
                 relation_is(relation, "Dictionary")) != views_first)
                continue;
            add_drop(&plan->workflow, plan->catalog, PHASE_PREPARATION, relation->name)->settings =
                work_drop_settings;
            any = true;
            consumers_above(plan->arena, &consumers, relation);
        }
        if (views_first && any)
            add_drain(&plan->workflow, plan->catalog, consumers);
    }
}

/* Everything that may fail or take long without harm comes before the first drop. */
static void add_preparation(Plan *plan)
{
    add_database_preparation(plan);
    add_cutover_steps(plan, plan->cutover->add_record_tables);
    add_manifest_record(plan);
    add_snapshot_checks(plan);
    add_cutover_steps(plan, plan->cutover->add_opening);
    add_stale_work_drops(plan);
    add_dead_letter_table(plan);
    EACH(i, plan->sources) {
        if (source_is_managed(plan->sources.items[i]->source))
            add_source_preparation(plan, plan->sources.items[i]);
    }
    bool drains = false;
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        drains |= handover_has_history(handover) && !handover_is_still(handover);
        if (handover_has_history(handover) && !handover->anchor.is_rebuilt)
            add_snapshot_trial(plan, handover);
        if (handover->copied)
            add_snapshot_trial(plan, handover->copied);
    }
    if (!plan->fills_first)
        add_work_trials(plan);
    /* An insert that would block the later drains for good stops the build here. */
    if (drains)
        add_drain(&plan->workflow, plan->catalog, (Strings){0});
    add_column_checks(plan);
}

static bool has_work(const Plan *plan)
{
    EACH(i, plan->sources) {
        const SourcePlan *source_plan = plan->sources.items[i];
        if (source_plan->created.count > 0 || source_plan->is_upgraded || source_plan->ttl_change ||
            (source_plan->has_inbox && inbox_is_urgent(plan->catalog, source_plan->source)))
            return true;
    }
    return plan->entries.count + plan->altered.count + plan->rebound.count > 0;
}

void plan_assemble(Plan *plan)
{
    if (!has_work(plan))
        return;
    plan->expired = kept_tables_expired(plan->catalog);
    plan->workflow.works_aside = plan->fills_first || plan->entries.count == 0;
    add_preparation(plan);

    add_cutover_steps(plan, plan->cutover->add_before_models);

    /* A build that fills first leaves them until its tables have passed. */
    if (!plan->fills_first || plan->altered.count > 0)
        add_early_drops(plan);
    add_query_alterations(plan);
    if (plan->fills_first)
        add_fill_first(plan);
    else
        add_attach_first(plan);
    add_storage_alterations(plan);
    add_cutover_steps(plan, plan->cutover->add_closing);
    EACH(i, plan->expired)
        add_drop(&plan->workflow, plan->catalog, PHASE_FINALIZATION, plan->expired.items[i])
            ->settings = work_drop_settings;

    /* Last, since a new consumer waits for its partitions, and a pause would have to detach it. */
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->is_upgraded)
            add_consumer_upgrade(plan, plan->sources.items[i]);
    }
    /* A database that replicates its DDL would report on only the last table of a statement. */
    if (plan->catalog->topology.kind == DATABASE_LOCAL)
        workflow_join_drops(&plan->workflow);
}
