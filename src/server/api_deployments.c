/* Deployments: previews come from the planners that the commands use, and the commands themselves
 * then run as the server's child. */
#include "base/json.h"
#include "base/text.h"
#include "operation/deployment_audit.h"
#include "operation/maintenance.h"
#include "operation/read_inventory.h"
#include "quality/deployment_diff.h"
#include "report/assessment_json.h"
#include "report/deployment_json.h"
#include "report/diff_json.h"
#include "server/api.h"
#include "server/documents.h"
#include "server/state.h"

#include <inttypes.h>

static const Inventory *read_inventory(Call *call)
{
    if (call->diags->errors)
        return NULL;
    return inventory_read(call->queries.client, call->diags, call->manifest->config);
}

/* What a command would do. Without a digest it cannot run, and the findings say why. */
typedef struct {
    Maintenance planned;
    const char *digest;
} Preview;

static Preview preview(Diags *findings, const OperationKind *kind, Maintenance request)
{
    request.operation.diags = findings;
    const char *digest = maintenance_preview(&request, kind);
    return (Preview){request, digest};
}

/* `words` end in NULL. */
static json_t *launch(Call *call, const char *const *words)
{
    Strings shown = {0};
    for (; *words; words++)
        PUSH(call->arena, shown, *words);
    return call_launch(call, &shown, (Strings){0});
}

static void add_switch(json_t *switches, const Inventory *inventory, const char *name,
                       const char *to)
{
    const char *from = map_get(&inventory->live, name);
    if (!text_equal(from, to))
        json_array_append_new(switches,
                              JSON_OBJECT({"name", json_text(name)}, {"from", json_text(from)},
                                          {"to", json_text(to)}));
}

/* What would happen to the stable views, or why nothing can. */
static json_t *switches_json(const Preview *preview)
{
    const Inventory *inventory = preview->planned.inventory;
    const Rebinding *rebinding = preview->planned.rebinding;
    json_t *switches = json_array();
    for (size_t i = 0; rebinding && i < rebinding->views.count; i++)
        add_switch(switches, inventory, rebinding->views.items[i].name,
                   rebinding->views.items[i].physical);
    for (size_t i = 0; rebinding && i < rebinding->removed.count; i++)
        add_switch(switches, inventory, rebinding->removed.items[i], NULL);
    return JSON_OBJECT({"deployment_id", json_text(rebinding ? rebinding->deployment_id : NULL)},
                       {"switches", switches}, {"digest", json_text(preview->digest)},
                       {"findings", findings_json(preview->planned.operation.diags)});
}

static const Deployment *find(Call *call, const Inventory *inventory, const char *id)
{
    const Deployment *deployment = inventory ? inventory_find(inventory, call->diags, id) : NULL;
    if (inventory && !deployment)
        call->status = HTTP_NOT_FOUND;
    return deployment;
}

/* What the stable views point at. */
static json_t *published_json(const Inventory *inventory)
{
    json_t *relations = json_array();
    EACH(i, inventory->live.entries)
        json_array_append_new(relations, json_text(inventory->live.entries.items[i].value));
    return relations;
}

static json_t *api_deployment(Call *call)
{
    const Inventory *inventory = read_inventory(call);
    const Deployment *deployment = find(call, inventory, call->name);
    if (!deployment)
        return NULL;
    Strings models = {0};
    EACH(i, deployment->members) {
        if (deployment->members.items[i].model)
            PUSH(call->arena, models, deployment->members.items[i].model);
    }
    Maintenance request = {.deployment_id = deployment->id, .inventory = inventory};
    Preview promotion = preview(&(Diags){.arena = call->arena}, &promotion_operation, request),
            rollback = preview(&(Diags){.arena = call->arena}, &rollback_operation, request);
    return JSON_OBJECT({"deployment", deployment_json(inventory, deployment)},
                       {"models", json_strings(&models)}, {"published", published_json(inventory)},
                       {"promotion", switches_json(&promotion)},
                       {"rollback", switches_json(&rollback)});
}

/* As the warehouse's snapshot counts them, so that a page can tell when its diff is out of date. */
static json_t *stored_rows_json(const DeploymentDiff *diff)
{
    json_t *rows = json_object();
    EACH(i, diff->relations) {
        const Relation *const *pair = diff->relations.items[i].relation;
        for (Side side = 0; side < SIDES && pair[SIDE_FROM] != pair[SIDE_TO]; side++) {
            if (pair[side])
                json_object_set_new(rows, pair[side]->name, json_count(pair[side]->rows));
        }
    }
    return rows;
}

static json_t *api_deployment_diff(Call *call)
{
    bool with_data = call_switch(call, call->body, "data");
    const Inventory *inventory = read_inventory(call);
    const Deployment *deployment = find(call, inventory, call->name);
    const DeploymentDiff *diff = deployment ? diff_deployments(call->queries.client, call->diags,
                                                               inventory, deployment->id, with_data)
                                            : NULL;
    if (!diff)
        return NULL;
    return JSON_SET(diff_json(inventory, diff), {"at", json_integer(inventory->catalog->now)},
                    {"stored_rows", stored_rows_json(diff)});
}

/* A page that is merely opened leaves nothing in the history. */
static const Assessment *assess_unrecorded(Call *call, const Inventory *inventory,
                                           const Deployment *deployment)
{
    RunLog run_log = run_log_open(call->diags, call->manifest->config, "deployment audit");
    const Assessment *assessment =
        assess_deployment(call->queries.client, &run_log, call->manifest, inventory, deployment);
    run_log_close(&run_log, NULL, &(RunEnd){0});
    return assessment;
}

/* The names of the audits, which the command's document gives only where a user chose them. */
static json_t *readiness_json(const Assessment *assessment)
{
    json_t *document = assessment_json(assessment);
    json_t *audits = json_object_get(document, "quality_check_results");
    EACH(i, assessment->audits.results)
        JSON_SET(json_array_get(audits, i),
                 {"name", json_text(assessment->audits.results.items[i].audit->name)});
    return JSON_SET(document, {"flaw", json_text(assessment->flaw)});
}

/* It changes no table, so it runs in the server itself. */
static json_t *api_audit(Call *call)
{
    bool records = call_switch(call, call->body, "record");
    if (call->server->is_broken)
        return call_refuse(call, HTTP_CONFLICT, "the project has errors, so its audits cannot run");
    const Inventory *inventory = read_inventory(call);
    const Deployment *deployment = find(call, inventory, call->name);
    const Assessment *assessment = NULL;
    if (deployment && records)
        deployment_audit_run(call->queries.client, call->diags, call->manifest, deployment->id,
                             &assessment);
    else if (deployment)
        assessment = assess_unrecorded(call, inventory, deployment);
    return assessment
               ? JSON_SET(readiness_json(assessment), {"at", json_integer(inventory->catalog->now)})
               : NULL;
}

/* Of the command on the deployment that the path names. */
static Preview preview_named(Call *call, const OperationKind *kind)
{
    const Inventory *inventory = read_inventory(call);
    if (!find(call, inventory, call->name))
        return (Preview){0};
    return preview(call->diags, kind,
                   (Maintenance){.deployment_id = call->name, .inventory = inventory});
}

static json_t *api_promote(Call *call)
{
    return preview_named(call, &promotion_operation).digest
               ? launch(call, (const char *[]){"deployment", "promote", call->name, NULL})
               : NULL;
}

static json_t *api_discard(Call *call)
{
    bool applies = call_switch(call, call->body, "apply");
    Preview discard = preview_named(call, &discard_operation);
    if (!discard.digest)
        return NULL;
    if (applies)
        return launch(call, (const char *[]){"deployment", "discard", call->name, NULL});
    return JSON_OBJECT({"dropped", json_strings(&discard.planned.janitor_plan->dropped)},
                       {"digest", json_text(discard.digest)});
}

/* Without an id, to the previous publication. */
static json_t *api_rollback(Call *call)
{
    const char *id = call_text(call, call->body, "deployment_id");
    bool applies = call_switch(call, call->body, "apply");
    const Inventory *inventory = read_inventory(call);
    if (!inventory)
        return NULL;
    Preview rollback = preview(call->diags, &rollback_operation,
                               (Maintenance){.deployment_id = id, .inventory = inventory});
    if (!rollback.digest)
        return NULL;
    if (!applies)
        return switches_json(&rollback);
    return launch(call, (const char *[]){"deployment", "rollback", id ? id : "--previous",
                                         "--auto-approve", NULL});
}

/* The list is worth seeing even if the drops would be refused. */
static json_t *clean_up_json(Call *call, const Inventory *inventory, JanitorLimits limits)
{
    const JanitorPlan *plan = plan_janitor(inventory, limits);
    Preview clean_up = preview(call->diags, &janitor_operation,
                               (Maintenance){.limits = limits, .inventory = inventory});
    return JSON_SET(janitor_json(inventory, plan, false),
                    {"leftover_views", json_strings(&plan->leftover_views)},
                    {"digest", json_text(clean_up.digest)},
                    {"findings", findings_json(call->diags)});
}

static json_t *api_janitor(Call *call)
{
    JanitorLimits limits = {
        call_integer(call, call->body, "retention_days", JANITOR_RETENTION_DAYS),
        call_integer(call, call->body, "rollback_deployments", JANITOR_ROLLBACK_DEPLOYMENTS)};
    bool applies = call_switch(call, call->body, "apply");
    if (limits.retention_days < 0 || limits.rollback_deployments < 0)
        return call_refuse(call, HTTP_BAD_REQUEST, "neither limit can be negative");
    const Inventory *inventory = read_inventory(call);
    if (!inventory)
        return NULL;
    if (!applies)
        return clean_up_json(call, inventory, limits);
    return launch(
        call,
        (const char *[]){"janitor", "--apply", "--retention-days",
                         text_format(call->arena, "%" PRId64, limits.retention_days),
                         "--minimum-rollback-deployments",
                         text_format(call->arena, "%" PRId64, limits.rollback_deployments), NULL});
}

const Route deployment_routes[] = {
    {"deployments/*", api_deployment, NEEDS_WAREHOUSE, NULL},
    {"deployments/*/diff", api_deployment_diff, NEEDS_WAREHOUSE, "data"},
    {"deployments/*/audit", api_audit, NEEDS_WAREHOUSE, "record"},
    {"deployments/*/promote", api_promote, NEEDS_WAREHOUSE, "approved"},
    {"deployments/*/discard", api_discard, NEEDS_WAREHOUSE, "apply approved"},
    {"rollback", api_rollback, NEEDS_WAREHOUSE, "deployment_id apply approved"},
    {"janitor", api_janitor, NEEDS_WAREHOUSE, "retention_days rollback_deployments apply approved"},
    {0},
};
