#include "operation/preview.h"

#include "base/dates.h"
#include "base/random.h"
#include "base/text.h"
#include "clickhouse/analyzer/analysis.h"
#include "compile/statements.h"
#include "execute/settings_check.h"
#include "kafka/broker.h"
#include "operation/registry_check.h"
#include "operation/send_probes.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/planner.h"
#include "state/read_catalog.h"

static bool stays_as_it_is(const Input *input, void *context)
{
    const Plan *plan = context;
    const Relation *relation = catalog_relation(plan->catalog, input_relation(input));
    bool is_altered = input->model && plan_altered(plan, input->model);
    return !plan_entry(plan, input) && !is_altered && relation && relation->absent_on.count == 0;
}

/* An altered model, or one that stays although it may read a column which an input loses. */
static bool is_touched_by_alter(const Plan *plan, const Model *model)
{
    for (size_t i = 0;
         (plan->request.no_replay || model_is_scheduled(model)) && i < model->inputs.count; i++) {
        const Model *input = model->inputs.items[i].model;
        if (input && (plan_altered(plan, input) || plan->entry_of[input->index]))
            return true;
    }
    return plan_altered(plan, model);
}

/* A preview trusts what the server is running already. A build does not, since a function or a
 * dictionary may have gone meanwhile. */
static bool analyse(Client *client, Diags *diags, Plan *plan)
{
    Models models = {0};
    EACH(i, plan->entries) {
        if (plan->request.is_build || !plan_model_is_as_built(plan, plan->entries.items[i]))
            PUSH(plan->arena, models, plan->entries.items[i]->model);
    }
    EACH(i, plan->manifest->models) {
        if (!plan->entry_of[i] && is_touched_by_alter(plan, plan->manifest->models.items[i]))
            PUSH(plan->arena, models, plan->manifest->models.items[i]);
    }
    Analysis analysis = {client,          plan->manifest,
                         diags,           .exists = stays_as_it_is,
                         .context = plan, .database = plan->catalog->database};
    bool is_sound = analysis_check_models(&analysis, &models);
    EACH(i, analysis.skipped) {
        const Skip *skip = &analysis.skipped.items[i];
        const Model *model = manifest_model(plan->manifest, skip->subject.name);
        plan_warn(plan, model, CODE_NOT_ANALYSED, model->relation,
                  "'%s' was not fully checked, so a mistake may show only %s: %s", model->name,
                  plan->fills_first || plan->staging ? "during the build" : "after the drop",
                  skip->reason);
    }
    return is_sound;
}

static void answer_probes(void *client, Arena *arena, const Probes *probes)
{
    enum { PATIENCE_MS = 10 * 1000 };
    probes_run(client, arena, probes, PATIENCE_MS);
}

/* A broker that cannot be asked has no backlog that the build could wait for. */
static bool has_backlog(void *client, Arena *arena, const SourcePlan *source_plan)
{
    (void)client;
    Broker *broker;
    GroupOffsets offsets = {0};
    bool is_known = !broker_open(arena, &source_plan->subscription, &broker) &&
                    !broker_offsets(broker, &offsets);
    broker_close(broker);
    for (size_t i = 0; is_known && i < offsets.count; i++) {
        const PartitionOffsets *partition = &offsets.items[i];
        if ((source_plan->landing_table ? partition_next_offset(partition) : partition->low) <
            partition->high)
            return true;
    }
    return false;
}

const char *deployment_id_new(Arena *arena, int64_t time_ms)
{
    return text_format(arena, "%s_%s", utc_stamp(arena, time_ms), random_hex(arena, 3));
}

Plan *preview_plan(Client *client, Diags *diags, const Manifest *manifest,
                   const PlanRequest *request, const Catalog **read)
{
    Strings secrets = render_secret_values(diags->arena, manifest);
    client_add_secrets(client, &secrets);
    const Catalog *catalog = catalog_read_for(client, diags, manifest, request->mode);
    if (read)
        *read = catalog;
    PlanRequest named = *request;
    if (catalog && named.mode == MODE_VIRTUAL && !named.deployment_id)
        named.deployment_id = deployment_id_new(diags->arena, catalog->now);
    DataReader data = {answer_probes, has_backlog, client};
    Plan *plan = catalog ? plan_with_data(&data, diags, manifest, catalog, named) : NULL;
    if (!plan)
        settings_warn_of_risk(client, diags);
    if (!plan || !settings_review_plan(client, diags, plan) || !analyse(client, diags, plan) ||
        !registry_check(diags, plan))
        return NULL;
    return plan;
}
