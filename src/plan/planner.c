#include "plan/planner.h"

#include "plan/alter/alter_loss.h"
#include "plan/alter/linking.h"
#include "plan/assemble.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/cutover/direct_scope.h"
#include "plan/fill_first/choice.h"
#include "plan/handovers.h"
#include "plan/history/kept_history.h"
#include "plan/history/loss.h"
#include "plan/history/loss_policy.h"
#include "plan/history/repeats.h"
#include "plan/preconditions/alterations.h"
#include "plan/preconditions/clusters.h"
#include "plan/preconditions/database_state.h"
#include "plan/preconditions/deduplication.h"
#include "plan/preconditions/deployed_views.h"
#include "plan/preconditions/drops.h"
#include "plan/preconditions/live_objects.h"
#include "plan/preconditions/owned_names.h"
#include "plan/rename/pending.h"
#include "plan/scope.h"
#include "plan/sources.h"
#include "plan/waves.h"
#include "resource/source_kind.h"

static void warn_of_mutable_references(Plan *plan)
{
    EACH(i, plan->entries) {
        const Model *model = plan->entries.items[i]->model;
        EACH(j, model->inputs) {
            const Input *input = &model->inputs.items[j];
            if (input->kind == EDGE_MUTABLE)
                plan_warn(plan, model, CODE_MUTABLE_REFERENCE, model->relation,
                          "the replay of '%s' joins '%s' as it is now, so old rows may get other "
                          "values than they had",
                          model->name, input->name)
                    ->other = input_relation(input);
        }
    }
}

/* Also outside the scope, since "No changes" would be a poor account of a table that is stale. */
static void warn_of_failing_refreshes(Plan *plan)
{
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        const Relation *view =
            model_is_pulled(model) ? catalog_relation(plan->catalog, model->view) : NULL;
        if (view && view->refresh_error && !plan->entry_of[i])
            plan_warn(
                plan, model, CODE_REFRESH_FAILS, model_ordinary_name(model),
                "the last refresh of model '%s' failed, so it has the rows of an earlier one: %s",
                model->name, view->refresh_error)
                ->hint = "ClickHouse tries again on the schedule; if the query is at fault, "
                         "correct it and build";
    }
}

static bool check_preconditions(Plan *plan, Diags *diags, size_t errors)
{
    if (!ownership_check(plan, diags))
        return false;
    source_plans_find(plan, diags);
    live_objects_check(plan, diags);
    deployed_views_check(plan, diags);
    cluster_check(plan, diags);
    return diags->errors == errors;
}

/* The stages up to the waves, which is as far as it takes to tell whether a swap is possible. */
static Plan *plan_scope(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                        const PlanRequest *request, bool may_swap)
{
    static const Cutover *const cutovers[] = {
        [MODE_DIRECT] = &in_place_cutover,
        [MODE_VIRTUAL] = &stable_view_cutover,
    };
    size_t errors = diags->errors;
    Plan *plan = plan_new(diags->arena, cutovers[request->mode], manifest, catalog, request);
    plan->fills_first = may_swap;
    database_state_warn(plan);
    plan->cutover->choose_scope(plan, diags);
    if (!check_preconditions(plan, diags, errors))
        return NULL;
    deduplication_check(plan);
    source_plans_choose_landing_first(plan);
    plan->fills_first = may_swap && swap_is_worthwhile(plan);
    waves_assign(plan);
    return plan;
}

static void warn_of_dropping(Plan *plan, SwapObstacle obstacle)
{
    plan->why_no_swap = obstacle.reason;
    for (size_t i = 0; plan->cutover->replaces_in_place && i < plan->entries.count; i++) {
        if (!plan->entries.items[i]->live)
            continue;
        plan_warn(plan, NULL, CODE_DROPS_FIRST, plan->entries.items[i]->live->name,
                  "the live tables are dropped before they are refilled, since %s", obstacle.reason)
            ->hint = obstacle.remedy;
        return;
    }
}

static Plan *plan_with_order(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                             const PlanRequest *request)
{
    RebuildMode mode = rebuild_mode_of(manifest, request);
    Plan *plan = plan_scope(diags, manifest, catalog, request, mode != REBUILD_DROP);
    SwapObstacle obstacle = plan && plan->fills_first ? swap_obstacle(plan) : (SwapObstacle){0};
    if (!obstacle.reason)
        return plan;
    if (mode == REBUILD_SWAP) {
        diag_hint(diag_error(diags, CODE_CANNOT_SWAP, NOWHERE,
                             "the new tables cannot be filled beside the live ones: %s",
                             obstacle.reason),
                  "%s%spass --rebuild drop, which drops the live tables first",
                  obstacle.remedy ? obstacle.remedy : "", obstacle.remedy ? "; or " : "");
        return NULL;
    }
    plan = plan_scope(diags, manifest, catalog, request, false);
    if (plan)
        warn_of_dropping(plan, obstacle);
    return plan;
}

/* Each stage reports all that it refuses, and the next runs only if there was nothing. */
Plan *plan_make(Diags *diags, const Manifest *manifest, const Catalog *catalog, PlanRequest request)
{
    size_t errors = diags->errors;
    Plan *plan = plan_with_order(diags, manifest, catalog, &request);
    if (plan)
        handovers_choose(plan, diags);
    if (!plan || diags->errors > errors)
        return NULL;
    linking_choose(plan);
    kept_history_choose(plan, diags);
    if (diags->errors > errors)
        return NULL;

    warn_of_mutable_references(plan);
    warn_of_failing_refreshes(plan);
    renames_suggest(plan);
    alterations_warn(plan);
    alter_losses_warn(plan);
    repeats_warn(plan);
    plan_assemble(plan);
    drops_warn(plan);
    if (plan->cutover->review)
        plan->cutover->review(plan);
    return drops_check(&plan->workflow, catalog, diags) ? plan : NULL;
}

static void ask(const DataReader *data, Arena *arena, Probes probes)
{
    data->answer(data->context, arena, &probes);
}

/* NULL if no table holds any. */
static Repeats *find_repeats(const DataReader *data, const Manifest *manifest,
                             const Catalog *catalog, PipelineMode mode)
{
    Arena *arena = catalog->arena;
    Repeats *repeats = repeats_begin(arena, manifest, catalog, mode);
    ask(data, arena, repeats_screen_sources(repeats));
    ask(data, arena, repeats_of_sources(repeats));
    ask(data, arena, repeats_of_tables(repeats));
    return repeats_end(repeats) ? repeats : NULL;
}

static Plan *find_losses(const DataReader *data, Plan *plan)
{
    if (!plan)
        return NULL;
    LossSearch *search = loss_search_begin(plan);
    ask(data, plan->arena, loss_search_inputs(search));
    ask(data, plan->arena, loss_search_positions(search));
    ask(data, plan->arena, loss_search_recounts(search));
    ask(data, plan->arena, loss_search_recounts(search));
    loss_search_end(search);
    return plan;
}

static Strings find_backlogs(const DataReader *data, const Plan *plan)
{
    Strings names = {0};
    EACH(i, plan->sources) {
        const SourcePlan *source_plan = plan->sources.items[i];
        if (source_plan_starts_partitioned(plan, source_plan) &&
            data->has_backlog(data->context, plan->arena, source_plan))
            PUSH(plan->arena, names, source_plan->source->name);
    }
    return names;
}

/* `plan` once more, under `request`; NULL if that is refused. */
static Plan *plan_again(const Plan *plan, PlanRequest request)
{
    return plan_make(&(Diags){.arena = plan->arena}, plan->project, plan->catalog, request);
}

/* Nobody asked for these rebuilds, so none of them may cost history or get the build refused. */
static Plan *with_healing(const DataReader *data, Plan *plain, Repeats *repeats)
{
    repeats_heal(repeats, plain);
    Plan *plan = find_losses(data, plan_again(plain, plain->request));
    while (repeats_spare(repeats, plain, plan))
        plan = find_losses(data, plan_again(plain, plain->request));
    return plan;
}

/* The same plan, with the steps that keep the tables which hold the only copy of some history. */
static Plan *with_kept_tables(Diags *diags, Plan *searched)
{
    PlanRequest request = searched->request;
    request.findings.losing = losses_unaccepted(searched);
    if (request.findings.losing.count == 0 || !searched->fills_first || searched->staging)
        return searched;
    Plan *plan = plan_make(diags, searched->project, searched->catalog, request);
    if (plan)
        losses_carry_over(searched, plan);
    return plan;
}

Plan *plan_with_data(const DataReader *data, Diags *diags, const Manifest *manifest,
                     const Catalog *catalog, PlanRequest request)
{
    Repeats *repeats = find_repeats(data, manifest, catalog, request.mode);
    request.findings = (DataFindings){.repeats = repeats};
    Plan *plan = find_losses(data, plan_make(diags, manifest, catalog, request));
    if (!plan)
        return NULL;
    if (repeats && (request.changed || plan->cutover->skips_unchanged) && !request.start_time &&
        !request.no_replay)
        plan = with_healing(data, plan, repeats);
    request = plan->request;
    request.findings.backlogged = find_backlogs(data, plan);
    if (request.findings.backlogged.count > 0)
        plan = find_losses(data, plan_make(diags, manifest, catalog, request));
    plan = plan ? with_kept_tables(diags, plan) : NULL;
    if (!plan)
        return NULL;
    ask(data, plan->arena, kept_history_probes(plan, 0));
    ask(data, plan->arena, kept_history_probes(plan, 1));
    kept_history_estimate(plan);
    losses_report(plan);
    return losses_check(plan, diags) ? plan : NULL;
}

static bool is_as_built(const PlanEntry *entry)
{
    return entry->live && !direct_needs_build(&entry->change);
}

bool plan_model_is_as_built(const Plan *plan, const PlanEntry *entry)
{
    EACH(i, entry->model->inputs) {
        const Input *input = &entry->model->inputs.items[i];
        const PlanEntry *upstream = plan_entry(plan, input);
        if (upstream ? !is_as_built(upstream) : !source_is_managed(input->source))
            return false;
    }
    return is_as_built(entry);
}
