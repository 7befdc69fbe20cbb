/* A new query meets no live insert until it has passed all of history, so it cannot block a source
 * or fail somebody's write. Only the swap changes anything that a reader or a writer can see.
 *
 *   prepare   a shadow for each model, and a journal for each table that they read
 *   split     attach the journals and take the snapshots
 *   fill      replay the snapshots into the shadows, wave by wave
 *   catch up  replay the journals
 *   audit     the shadows, if the project asks for that
 *   swap      each group in turn
 *   clean up */
#include "plan/fill_first/order.h"

#include "base/text.h"
#include "plan/alter/linking.h"
#include "plan/cutover.h"
#include "plan/fill_first/journal.h"
#include "plan/fill_first/shadows.h"
#include "plan/fill_first/split.h"
#include "plan/fill_first/swap.h"
#include "plan/history/kept_history_steps.h"
#include "plan/removal/early_drops.h"
#include "plan/replay/boundaries.h"
#include "plan/replay/copy_history.h"
#include "plan/replay/fill.h"
#include "plan/replay/redelivery.h"
#include "plan/replay/snapshot.h"
#include "plan/replay/work_tables.h"
#include "plan/steps/model_objects.h"
#include "plan/steps/placement.h"

typedef struct {
    Plan *plan;
    const Condition **has_history; /* by Handover.index, once its snapshot has been read */
} Filling;

/* Nothing is written to a shadow between its fill and the catch-up, so any snapshot of it is right.
 */
static void add_shadow_snapshot(Plan *plan, const Handover *handover)
{
    Handover of_shadow = *handover;
    of_shadow.anchor.name = shadow_of(plan, plan_entry(plan, handover->input))->relation;
    of_shadow.risks.count = of_shadow.risks.capacity = 0;
    add_snapshot_table(plan, &of_shadow);
    add_snapshot(plan, &of_shadow);
}

static void add_first_pull(Plan *plan, const PlanEntry *root)
{
    add_replay(plan, (Replay){shadow_of(plan, root),
                              model_is_scheduled(root->model) ? ROWS_LOADED : ROWS_REPLAYED,
                              "Postgres", .nodes = NODES_HOME, .letters_to = SHADOW_LETTERS});
}

static void add_root_fill(Filling *filling, PlanEntry *root)
{
    Plan *plan = filling->plan;
    Handover *handover = root->handover;
    if (!filling->has_history[handover->index]) {
        add_shadow_snapshot(plan, handover);
        filling->has_history[handover->index] = add_boundaries(plan, handover);
    }
    if (handover->copied)
        add_history_copy(plan, handover, shadow_of(plan, root));
    Replay replay =
        replay_of_history(plan, root, shadow_of(plan, root), filling->has_history[handover->index]);
    replay.letters_to = SHADOW_LETTERS;
    replay.filter = kept_history_filter(plan, root);
    replay.parameter = kept_history_parameter(plan, root);
    if (!root->is_linked)
        add_replay(plan, replay);
}

/* A server may have loaded a dictionary as soon as it was made, so that is made again. */
static void add_loadings(Plan *plan, size_t wave)
{
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (!entry->model->kind->is_loaded || entry->wave != wave)
            continue;
        if (entry->model->kind->is_looked_up)
            add_shadow_table(plan, entry);
        add_loading(plan, shadow_of(plan, entry));
    }
}

static void add_wave(Filling *filling, size_t wave)
{
    Plan *plan = filling->plan;
    EACH(i, plan->entries) {
        PlanEntry *entry = plan->entries.items[i];
        if (!entry->root || entry->wave != wave)
            continue;
        add_kept_history_copy(plan, entry);
        add_materializations(plan, entry, shadow_of(plan, entry)->relation);
        if (entry->root == entry && !entry->handover)
            add_first_pull(plan, entry);
        else if (entry->root == entry && handover_has_history(entry->handover))
            add_root_fill(filling, entry);
        add_catching_up(plan, PHASE_REPLAY, shadow_of(plan, entry)->relation);
    }
}

/* A root of a later wave gets its work view only when it is full. One that keeps its history loses
 * its filter then, so that a late row goes through the new query, once. */
static void add_fills(Filling *filling)
{
    Plan *plan = filling->plan;
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->root != entry)
            add_shadow_views(plan, entry, kept_history_filter(plan, entry),
                             kept_history_parameter(plan, entry));
    }
    for (size_t wave = 0; wave <= plan->wave_count; wave++) {
        add_loadings(plan, wave);
        add_wave(filling, wave);
    }
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        bool is_filtered = plan_table_owner(plan, entry)->history;
        if (entry->root != entry && is_filtered)
            add_shadow_view_drops(plan, PHASE_REPLAY, entry);
        if (entry->root == entry || is_filtered)
            add_shadow_views(plan, entry, NULL, NULL);
    }
}

static Handovers journalled(const Plan *plan)
{
    Handovers found = {0};
    EACH(i, plan->handovers) {
        if (handover_has_journal(plan->handovers.items[i]))
            PUSH(plan->arena, found, plan->handovers.items[i]);
    }
    return found;
}

/* The audits may take long, so the shadows catch up again after them. */
static void add_audits(Plan *plan, const PlanEntries *roots, const Handovers *journals)
{
    if (!plan->project->config->audits_before_swap || !plan->cutover->replaces_in_place ||
        plan->project->audits.count == 0)
        return;
    Step step = step_new(&plan->workflow, PHASE_AUDIT, "audit_shadows", NULL);
    step.doing = "audit the new tables";
    workflow_add_audit(&plan->workflow, step);
    add_catch_up(plan, roots, journals, false);
}

static void add_clean_up(Plan *plan)
{
    add_shadow_drops(plan);
    EACH(i, plan->handovers) {
        const Handover *handover = plan->handovers.items[i];
        if (!handover_has_history(handover))
            continue;
        if (handover_has_journal(handover))
            add_journal_drops(plan, handover);
        add_setting_aside_drops(plan, handover);
        if (handover->copied)
            add_work_drop(plan, handover, "frontier");
        add_snapshot_drop(plan, handover);
    }
}

void add_fill_first(Plan *plan)
{
    shadows_name(plan);
    Groups groups = groups_with_unstreamed(plan);
    PlanEntries roots = roots_in_join_order(plan);
    Handovers journals = journalled(plan);
    add_shadows(plan);
    EACH(i, journals)
        add_journal_tables(plan, journals.items[i]);
    EACH(i, groups)
        add_split(plan, &groups.items[i], &roots);

    Filling filling = {plan, NEW_ARRAY(plan->arena, const Condition *, plan->snapshot_count)};
    EACH(i, plan->handovers) {
        Handover *handover = plan->handovers.items[i];
        if (handover_has_history(handover) && !handover->anchor.is_rebuilt)
            filling.has_history[handover->index] = add_boundaries(plan, handover);
    }
    add_history_frontiers(plan);
    add_fills(&filling);
    add_history_drops(plan);
    add_catch_up(plan, &roots, &journals, false);
    add_audits(plan, &roots, &journals);
    add_early_drops(plan);

    EACH(i, groups) {
        if (groups.items[i].entries.count > 0)
            add_group_swap(plan, &groups.items[i], &roots);
    }
    add_clean_up(plan);
}
