#include "run/planning.h"

#include "plan/history_loss.h"
#include "plan/repeats.h"
#include "plan/staging.h"
#include "warehouse/layout.h"

enum { PATIENCE_MS = 10 * 1000 };

Plan *plan_make(Diags *diags, const Manifest *manifest, const Snapshot *snapshot,
                PlanRequest request)
{
    if (request.mode == MODE_DIRECT)
        return plan_direct(diags, manifest, snapshot, &request);
    if (!request.deployment_id)
        request.deployment_id = deployment_id_new(diags->arena, snapshot->now);
    return plan_virtual(diags, manifest, snapshot, &request);
}

static void ask(Client *client, Arena *arena, Probes probes)
{
    probes_run(client, arena, &probes, PATIENCE_MS);
}

/* NULL if no table holds any. */
static Repeats *find_repeats(Client *client, const Manifest *manifest, const Snapshot *snapshot,
                             PipelineMode mode)
{
    Arena *arena = snapshot->arena;
    Repeats *repeats = repeats_begin(arena, manifest, snapshot, mode);
    ask(client, arena, repeats_of_sources(repeats));
    ask(client, arena, repeats_of_tables(repeats));
    return repeats_end(repeats) ? repeats : NULL;
}

static Plan *find_losses(Client *client, Plan *plan)
{
    if (!plan)
        return NULL;
    LossSearch *search = loss_search_begin(plan);
    ask(client, plan->arena, loss_search_inputs(search));
    ask(client, plan->arena, loss_search_positions(search));
    ask(client, plan->arena, loss_search_recounts(search));
    ask(client, plan->arena, loss_search_recounts(search));
    loss_search_end(search);
    return plan;
}

/* A broker that cannot be asked has no backlog that the build could wait for. */
static bool has_backlog(Arena *arena, const Feed *feed)
{
    Broker *broker;
    GroupOffsets offsets = {0};
    bool is_known =
        !broker_open(arena, &feed->subscription, &broker) && !broker_offsets(broker, &offsets);
    broker_close(broker);
    for (size_t i = 0; is_known && i < offsets.count; i++) {
        const PartitionOffsets *partition = &offsets.items[i];
        if ((feed->landing_table ? partition_next_offset(partition) : partition->low) <
            partition->high)
            return true;
    }
    return false;
}

static Strings find_backlogs(const Plan *plan)
{
    Strings names = {0};
    EACH(i, plan->feeds) {
        const Feed *feed = plan->feeds.items[i];
        if (feed_starts_partitioned(plan, feed) && has_backlog(plan->arena, feed))
            PUSH(plan->arena, names, feed->source->name);
    }
    return names;
}

/* `plan` once more, under `request`; NULL if that is refused. */
static Plan *plan_again(const Plan *plan, PlanRequest request)
{
    return plan_make(&(Diags){.arena = plan->arena}, plan->project, plan->snapshot, request);
}

/* Nobody asked for these rebuilds, so none of them may cost history or get the build refused. */
static Plan *with_healing(Client *client, Plan *plain, Repeats *repeats)
{
    repeats_heal(repeats, plain);
    Plan *plan = find_losses(client, plan_again(plain, plain->request));
    while (repeats_spare(repeats, plain, plan))
        plan = find_losses(client, plan_again(plain, plain->request));
    return plan;
}

Plan *plan_with_data(Client *client, Diags *diags, const Manifest *manifest,
                     const Snapshot *snapshot, PlanRequest request)
{
    Repeats *repeats = find_repeats(client, manifest, snapshot, request.mode);
    request.findings = (Findings){.repeats = repeats};
    Plan *plan = find_losses(client, plan_make(diags, manifest, snapshot, request));
    if (!plan)
        return NULL;
    if (repeats && (request.changed || plan->staging) && !request.start_time)
        plan = with_healing(client, plan, repeats);
    request = plan->request;
    request.findings.backlogged = find_backlogs(plan);
    if (request.findings.backlogged.count > 0)
        plan = find_losses(client, plan_make(diags, manifest, snapshot, request));
    if (plan)
        losses_report(plan);
    return plan;
}
