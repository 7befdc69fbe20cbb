#include "plan/planner.h"

#include "plan/assemble.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/cutover/direct_scope.h"
#include "plan/handovers.h"
#include "plan/history/loss.h"
#include "plan/history/repeats.h"
#include "plan/preconditions/alterations.h"
#include "plan/preconditions/clusters.h"
#include "plan/preconditions/database_state.h"
#include "plan/preconditions/deduplication.h"
#include "plan/preconditions/deployed_views.h"
#include "plan/preconditions/drops.h"
#include "plan/preconditions/live_objects.h"
#include "plan/preconditions/owned_names.h"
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

static bool choose_strategy(Plan *plan, Diags *diags, size_t errors)
{
    deduplication_check(plan);
    source_plans_choose_landing_first(plan);
    waves_assign(plan);
    handovers_choose(plan, diags);
    return diags->errors == errors;
}

/* Each stage reports all that it refuses, and the next runs only if there was nothing. */
Plan *plan_make(Diags *diags, const Manifest *manifest, const Catalog *catalog, PlanRequest request)
{
    static const Cutover *const cutovers[] = {
        [MODE_DIRECT] = &drop_first_cutover,
        [MODE_VIRTUAL] = &stable_view_cutover,
    };
    size_t errors = diags->errors;
    Plan *plan = plan_new(diags->arena, cutovers[request.mode], manifest, catalog, &request);
    database_state_warn(plan);
    plan->cutover->choose_scope(plan, diags);
    if (!check_preconditions(plan, diags, errors) || !choose_strategy(plan, diags, errors))
        return NULL;

    warn_of_mutable_references(plan);
    alterations_warn(plan);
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

Plan *plan_with_data(const DataReader *data, Diags *diags, const Manifest *manifest,
                     const Catalog *catalog, PlanRequest request)
{
    Repeats *repeats = find_repeats(data, manifest, catalog, request.mode);
    request.findings = (DataFindings){.repeats = repeats};
    Plan *plan = find_losses(data, plan_make(diags, manifest, catalog, request));
    if (!plan)
        return NULL;
    if (repeats && (request.changed || plan->cutover->skips_unchanged) && !request.start_time)
        plan = with_healing(data, plan, repeats);
    request = plan->request;
    request.findings.backlogged = find_backlogs(data, plan);
    if (request.findings.backlogged.count > 0)
        plan = find_losses(data, plan_make(diags, manifest, catalog, request));
    if (plan)
        losses_report(plan);
    return plan;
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
