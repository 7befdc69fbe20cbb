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

/* Views, dictionaries and seeds. They go first, and each comes back when its inputs allow. */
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

/* Whether the live view of a streamed model would fail without one of those. */
static bool reads_unstreamed(const Plan *plan, const PlanEntry *entry)
{
    for (size_t i = 0; entry->root && entry->live_view && i < plan->entries.count; i++) {
        const PlanEntry *other = plan->entries.items[i];
        if (!other->root && relation_reads(entry->live_view, other->live))
            return true;
    }
    return false;
}

static bool goes_with_unstreamed(const Plan *plan, const PlanEntry *entry)
{
    return entry->root ? reads_unstreamed(plan, entry) : entry->needs_drain;
}

static bool goes_before_pause(const Plan *plan, const PlanEntry *entry)
{
    return entry->needs_drain && !reads_unstreamed(plan, entry);
}

/* The wave in which a model below a root gets its view: the first, unless it reads one of those. */
static size_t attaching_wave(const Plan *plan, const PlanEntry *entry)
{
    EACH(i, entry->model->inputs) {
        const PlanEntry *input = plan_entry(plan, &entry->model->inputs.items[i]);
        if (input && !input->root)
            return entry->wave;
    }
    return 0;
}

/* Dropping a view under a running insert is harmless, but dropping the table that it writes to
 * fails the insert. Where no pause will stop the inserts, the views go first and we wait. */
static void add_drained_drops(Plan *plan, const PlanEntries *entries,
                              bool (*is_meant)(const Plan *, const PlanEntry *))
{
    Strings consumers = {0};
    bool any = false;
    for (size_t i = entries->count; i-- > 0;) {
        const PlanEntry *entry = entries->items[i];
        if (!is_meant(plan, entry))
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
        if (!entries->items[i]->needs_drain && !reads_unstreamed(plan, entries->items[i]))
            add_model_view_drops(plan, entries->items[i]);
    }
    for (size_t i = entries->count; i-- > 0;)
        add_model_relation_drop(plan, entries->items[i]);
    EACH(i, *entries)
        add_model_relation(plan, entries->items[i]);
}

/* Nothing runs through these until their root is attached. */
static void add_inner_views(Plan *plan, const PlanEntries *entries, size_t wave)
{
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        if (entry->root != entry && attaching_wave(plan, entry) == wave)
            add_model_view(plan, entry);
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
        add_drained_drops(plan, &group->entries, goes_before_pause);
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
    add_inner_views(plan, &group->entries, wave);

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
    wait.step.doing =
        model_is_scheduled(root->model)
            ? text_format(plan->arena, "refresh model '%s'", root->model->name)
            : text_format(plan->arena, "pull model '%s' from Postgres", root->model->name);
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

static bool has_readers_in_scope(const Plan *plan, const PlanEntry *entry)
{
    EACH(i, plan->entries) {
        const Model *other = plan->entries.items[i]->model;
        EACH(j, other->inputs) {
            if (other->inputs.items[j].model == entry->model)
                return true;
        }
    }
    return false;
}

typedef struct {
    PlanEntries waiting;
    bool *is_made; /* by Model.index */
} Unstreamed;

/* A view needs only that its inputs exist. The tables do once the first wave's groups are through.
 */
static bool can_be_made(const Plan *plan, const Unstreamed *work, const PlanEntry *entry,
                        size_t wave, bool has_tables)
{
    if (entry->model->kind->is_loaded || !has_tables)
        return entry->wave <= wave &&
               (entry->model->kind->is_loaded || has_readers_in_scope(plan, entry));
    EACH(i, entry->model->inputs) {
        const PlanEntry *input = plan_entry(plan, &entry->model->inputs.items[i]);
        if (input && !input->root && !work->is_made[input->model->index])
            return false;
    }
    return true;
}

static void add_unstreamed(Plan *plan, Unstreamed *work, size_t wave, bool has_tables)
{
    PlanEntries made = {0};
    EACH(i, work->waiting) {
        PlanEntry *entry = work->waiting.items[i];
        if (work->is_made[entry->model->index] || !can_be_made(plan, work, entry, wave, has_tables))
            continue;
        add_model_relation(plan, entry);
        if (entry->model->kind->is_loaded)
            add_loading(plan, entry->model);
        work->is_made[entry->model->index] = true;
        PUSH(plan->arena, made, entry);
    }
    add_cutover_steps_for(plan, plan->cutover->add_after_filling, &made);
}

static void add_wave(Plan *plan, const Groups *groups, Unstreamed *unstreamed, size_t wave)
{
    add_unstreamed(plan, unstreamed, wave, wave > 0);
    Handovers handovers = handovers_in(plan, NULL, wave);
    EACH(i, handovers) {
        if (handover_has_history(handovers.items[i]) && handovers.items[i]->anchor.is_rebuilt)
            add_snapshot_table(plan, handovers.items[i]);
    }
    EACH(i, *groups)
        add_group(plan, &groups->items[i], wave);
    add_unstreamed(plan, unstreamed, wave, true);
    add_filling(plan, wave);
}

/* A streamed model that loses its view here leaves those below it without new rows too. */
static void add_unstreamed_drops(Plan *plan, const PlanEntries *unstreamed)
{
    bool stops_streams = false;
    EACH(i, plan->entries)
        stops_streams |= reads_unstreamed(plan, plan->entries.items[i]);
    add_cutover_steps_for(plan, plan->cutover->add_before_replacing,
                          stops_streams ? &plan->entries : unstreamed);
    add_drained_drops(plan, &plan->entries, goes_with_unstreamed);
    for (size_t i = unstreamed->count; i-- > 0;)
        add_model_relation_drop(plan, unstreamed->items[i]);
}

void add_attach_first(Plan *plan)
{
    Unstreamed unstreamed = {unstreamed_entries(plan),
                             NEW_ARRAY(plan->arena, bool, plan->manifest->models.count)};
    add_unstreamed_drops(plan, &unstreamed.waiting);
    Groups groups = groups_find(plan);
    for (size_t wave = 0; wave < plan->wave_count; wave++)
        add_wave(plan, &groups, &unstreamed, wave);
    add_unstreamed(plan, &unstreamed, plan->wave_count, true);
}
