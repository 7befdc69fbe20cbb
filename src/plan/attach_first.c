/* Each group in turn has its models dropped and created, inside one pause that holds nothing but
 * DDL; then history is replayed. A later wave repeats this for the models that had to wait for a
 * table that they join. */
#include "plan/attach_first.h"

#include "base/text.h"
#include "plan/cutover.h"
#include "plan/groups.h"
#include "plan/replay/boundaries.h"
#include "plan/replay/copy_history.h"
#include "plan/replay/fill.h"
#include "plan/replay/redelivery.h"
#include "plan/replay/snapshot.h"
#include "plan/replay/witness.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/common.h"
#include "plan/steps/consumer.h"
#include "plan/steps/model_objects.h"
#include "plan/steps/placement.h"
#include "plan/steps/source_objects.h"

/* Terminal views, for one. They read the others, so they go first and come back after them. */
static PlanEntries unstreamed_entries(const Plan *plan)
{
    PlanEntries unstreamed = {0};
    EACH(i, plan->entries) {
        if (!plan->entries.items[i]->model->kind->is_streamed)
            PUSH(plan->arena, unstreamed, plan->entries.items[i]);
    }
    return unstreamed;
}

static void add_cutover_steps_for(Plan *plan, void (*add)(Plan *, const PlanEntries *),
                                  const PlanEntries *entries)
{
    if (add)
        add(plan, entries);
}

/* Dropping a view under a running insert is harmless, but dropping the table that it writes to
 * fails the insert. Where no pause will stop the inserts, the views go first and we wait. */
static void add_drained_drops(Plan *plan, const PlanEntries *entries)
{
    Strings consumers = {0};
    bool any = false;
    for (size_t i = entries->count; i-- > 0;) {
        const PlanEntry *entry = entries->items[i];
        if (!entry->needs_drain)
            continue;
        any = true;
        add_model_view_drops(plan, entry);
        consumers_above(plan->arena, &consumers, entry->live_view);
        if (entry->source_plan)
            consumers_above(plan->arena, &consumers,
                            catalog_relation(plan->catalog, entry->source_plan->source->relation));
    }
    if (any)
        add_drain(&plan->workflow, plan->catalog, consumers);
}

static void add_replacement(Plan *plan, const PlanEntries *entries)
{
    for (size_t i = entries->count; i-- > 0;) {
        if (!entries->items[i]->needs_drain)
            add_model_view_drops(plan, entries->items[i]);
    }
    for (size_t i = entries->count; i-- > 0;)
        add_model_relation_drop(plan, entries->items[i]);
    EACH(i, *entries)
        add_model_relation(plan, entries->items[i]);
    /* Nothing runs through these until their root is attached. */
    EACH(i, *entries) {
        if (entries->items[i]->root != entries->items[i])
            add_model_view(plan, entries->items[i]);
    }
}

/* Whether the wave drops one of the source's models, or hands one over. */
static bool is_touched(const Group *group, const SourcePlan *source_plan, size_t wave)
{
    EACH(i, group->entries) {
        const PlanEntry *entry = group->entries.items[i];
        bool is_dropped = wave == 0 && (entry->live || entry->live_view);
        if (entry->source_plan == source_plan && (is_dropped || entry->wave == wave))
            return true;
    }
    return false;
}

static bool is_paused_in(const Group *group, const SourcePlan *source_plan, size_t wave)
{
    return source_plan_is_flowing(source_plan, wave) && is_touched(group, source_plan, wave);
}

static Handovers handovers_in(const Plan *plan, const Group *group, size_t wave)
{
    Handovers all = group ? group_handovers(plan, group) : plan->handovers, found = {0};
    EACH(i, all) {
        if (all.items[i]->wave == wave)
            PUSH(plan->arena, found, all.items[i]);
    }
    return found;
}

static void add_before_pause(Plan *plan, const Group *group, size_t wave)
{
    if (wave == 0) {
        add_cutover_steps_for(plan, plan->cutover->add_before_replacing, &group->entries);
        add_drained_drops(plan, &group->entries);
    }
    EACH(i, group->sources) {
        const SourcePlan *source_plan = group->sources.items[i];
        if (source_plan_has_history(source_plan) && is_touched(group, source_plan, wave))
            add_stuck_test(plan, source_plan);
        if (source_plan->is_recreated && wave == 0)
            add_source_recreation(plan, source_plan);
        if (source_plan->lands_first && wave == 0)
            add_first_landing(plan, source_plan);
    }
}

static void add_group(Plan *plan, const Group *group, size_t wave)
{
    add_before_pause(plan, group, wave);
    const Condition **stopped = NEW_ARRAY(plan->arena, const Condition *, group->sources.count);
    EACH(i, group->sources) {
        if (is_paused_in(group, group->sources.items[i], wave))
            stopped[i] = add_pause(plan, group->sources.items[i], wave);
    }
    if (wave == 0)
        add_replacement(plan, &group->entries);

    Handovers handovers = handovers_in(plan, group, wave);
    EACH(i, handovers) {
        Handover *handover = handovers.items[i];
        if (handover_has_history(handover) && !handover_is_still(handover))
            continue;
        EACH(j, handover->roots)
            add_model_view(plan, handover->roots.items[j]);
        if (handover_has_history(handover))
            add_snapshot(plan, handover);
        if (handover->copied)
            add_snapshot(plan, handover->copied);
    }
    EACH(i, group->sources) {
        const SourcePlan *source_plan = group->sources.items[i];
        add_uncommitted_look_up(plan, source_plan, wave);
        if (is_paused_in(group, source_plan, wave))
            add_resume(plan, source_plan, stopped[i]);
        if (source_plan->created.count > 0 && !source_plan->lands_first &&
            source_plan->start_wave == wave)
            add_source_start(plan, source_plan);
    }
}

static void add_filled(Plan *plan, PlanEntries *filled, PlanEntry *root)
{
    PUSH(plan->arena, *filled, root);
    EACH(i, root->propagated)
        PUSH(plan->arena, *filled, root->propagated.items[i]);
}

/* A later wave may join these tables, and an audit read them, on any replica. */
static void add_completion(Plan *plan, const PlanEntries *filled)
{
    EACH(i, *filled)
        add_catching_up(plan, PHASE_REPLAY, filled->items[i]->model->relation);
    add_cutover_steps_for(plan, plan->cutover->add_after_filling, filled);
}

static void add_replays(Plan *plan, Handover *handover)
{

    const Condition *has_history = add_boundaries(plan, handover);
    if (handover->copied)
        add_history_copy(plan, handover, handover->roots.items[0]->model);

    EACH(i, handover->roots) {
        PlanEntry *root = handover->roots.items[i];
        add_replay(plan, replay_of_history(plan, root, root->model, has_history));
        PlanEntries filled = {0};
        add_filled(plan, &filled, root);
        add_completion(plan, &filled);
    }

    add_setting_aside_drops(plan, handover);
    if (handover->method == HANDOVER_WITNESS)
        add_witness_drops(plan, handover);
    if (handover->copied)
        add_work_drop(plan, handover, "frontier");
    add_snapshot_drop(plan, handover);
}

/* A refreshable view pulls for the first time as soon as it exists. */
static void add_first_pull(Plan *plan, const PlanEntry *root)
{
    add_model_view(plan, root);
    Statement wait = plan_statement(
        plan, PHASE_REPLAY, "await_refresh", root->model->name,
        SQL_FORMAT(plan->arena, "SYSTEM WAIT VIEW ?", plan_table(plan, root->model->view)));
    wait.nodes = NODES_HOME;
    wait.step.doing = text_format(plan->arena, "pull model '%s' from Postgres", root->model->name);
    wait.is_long = true;
    workflow_add_pull(&plan->workflow, wait, root->model->name);
}

static void add_filling(Plan *plan, size_t wave)
{
    Handovers handovers = handovers_in(plan, NULL, wave), unpaused = {0};
    EACH(i, handovers) {
        if (handover_has_history(handovers.items[i]) && !handover_is_still(handovers.items[i]))
            PUSH(plan->arena, unpaused, handovers.items[i]);
    }
    add_witnessed(plan, &unpaused);
    EACH(i, unpaused) {
        if (unpaused.items[i]->copied)
            add_snapshot(plan, unpaused.items[i]->copied);
    }

    PlanEntries without_replay = {0};
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        if (entry->root != entry || entry->wave != wave ||
            (entry->handover && handover_has_history(entry->handover)))
            continue;
        if (!entry->handover)
            add_first_pull(plan, entry);
        add_filled(plan, &without_replay, entry);
    }
    add_completion(plan, &without_replay);
    EACH(i, handovers) {
        if (handover_has_history(handovers.items[i]))
            add_replays(plan, handovers.items[i]);
    }
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->is_awaited && plan->sources.items[i]->start_wave == wave)
            add_backlog_wait(plan, plan->sources.items[i]);
    }
}

static void add_wave(Plan *plan, const Groups *groups, const PlanEntries *unstreamed, size_t wave)
{
    Handovers handovers = handovers_in(plan, NULL, wave);
    EACH(i, handovers) {
        if (handover_has_history(handovers.items[i]) && handovers.items[i]->anchor.is_rebuilt)
            add_snapshot_table(plan, handovers.items[i]);
    }
    EACH(i, *groups)
        add_group(plan, &groups->items[i], wave);
    if (wave == 0) {
        EACH(i, *unstreamed) {
            add_model_relation(plan, unstreamed->items[i]);
            add_model_view(plan, unstreamed->items[i]);
        }
        add_cutover_steps_for(plan, plan->cutover->add_after_filling, unstreamed);
    }
    add_filling(plan, wave);
}

void add_attach_first(Plan *plan)
{
    PlanEntries unstreamed = unstreamed_entries(plan);
    add_cutover_steps_for(plan, plan->cutover->add_before_replacing, &unstreamed);
    add_drained_drops(plan, &unstreamed);
    for (size_t i = unstreamed.count; i-- > 0;)
        add_model_relation_drop(plan, unstreamed.items[i]);

    Groups groups = groups_find(plan);
    for (size_t wave = 0; wave < plan->wave_count; wave++)
        add_wave(plan, &groups, &unstreamed, wave);
}
