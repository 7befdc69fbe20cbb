#include "plan/planner_with_data.h"

#include "catalog/deployment_names.h"
#include "plan/history_loss.h"
#include "plan/repeats.h"
#include "plan/staging.h"

Plan *plan_make(Diags *diags, const Manifest *manifest, const Catalog *catalog, PlanRequest request)
{
    if (request.mode == MODE_DIRECT)
        return plan_direct(diags, manifest, catalog, &request);
    if (!request.deployment_id)
        request.deployment_id = deployment_id_new(diags->arena, catalog->now);
    return plan_virtual(diags, manifest, catalog, &request);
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
    if (repeats && (request.changed || plan->staging) && !request.start_time)
        plan = with_healing(data, plan, repeats);
    request = plan->request;
    request.findings.backlogged = find_backlogs(data, plan);
    if (request.findings.backlogged.count > 0)
        plan = find_losses(data, plan_make(diags, manifest, catalog, request));
    if (plan)
        losses_report(plan);
    return plan;
}
