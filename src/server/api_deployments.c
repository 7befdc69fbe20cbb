/* Deployments: previews come from the planners that the commands use, and the commands themselves
 * then run as the server's child. */
#include "base/json.h"
#include "base/text.h"
#include "operation/read_inventory.h"
#include "plan/deployments/janitor.h"
#include "plan/deployments/promote.h"
#include "plan/deployments/rollback.h"
#include "quality/deployment_diff.h"
#include "report/deployment_json.h"
#include "report/diff_json.h"
#include "server/api.h"
#include "server/documents.h"

#include <inttypes.h>

static const Inventory *read_inventory(Call *call)
{
    if (call->diags->errors)
        return NULL;
    return inventory_read(call->queries.client, call->diags, call->manifest->config);
}

/* `words` end in NULL. */
static json_t *launch(Call *call, const char *const *words)
{
    Strings shown = {0}, unshown = {0};
    for (; *words; words++)
        PUSH(call->arena, shown, *words);
    PUSH(call->arena, unshown, "--json");
    return call_launch(call, &shown, &unshown);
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

/* What would happen to the stable views; or, for a NULL `rebinding`, why nothing can. */
static json_t *preview_json(const Inventory *inventory, const Rebinding *rebinding, Diags *findings)
{
    json_t *switches = json_array();
    for (size_t i = 0; rebinding && i < rebinding->views.count; i++)
        add_switch(switches, inventory, rebinding->views.items[i].name,
                   rebinding->views.items[i].physical);
    for (size_t i = 0; rebinding && i < rebinding->removed.count; i++)
        add_switch(switches, inventory, rebinding->removed.items[i], NULL);
    return JSON_OBJECT({"deployment_id", json_text(rebinding ? rebinding->deployment_id : NULL)},
                       {"switches", switches}, {"findings", findings_json(findings)});
}

static const Deployment *find(Call *call, const Inventory *inventory, const char *id)
{
    const Deployment *deployment = inventory ? inventory_find(inventory, call->diags, id) : NULL;
    if (inventory && !deployment)
        call->status = HTTP_NOT_FOUND;
    return deployment;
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
    Diags findings = {.arena = call->arena};
    const Rebinding *promotion = plan_promotion(inventory, &findings, deployment->id);
    return JSON_OBJECT({"deployment", deployment_json(inventory, deployment)},
                       {"models", json_strings(&models)},
                       {"promotion", preview_json(inventory, promotion, &findings)});
}

static json_t *api_deployment_diff(Call *call)
{
    bool with_data = call_switch(call, call->body, "data");
    const Inventory *inventory = read_inventory(call);
    const Deployment *deployment = find(call, inventory, call->name);
    const DeploymentDiff *diff = deployment ? diff_deployments(call->queries.client, call->diags,
                                                               inventory, deployment->id, with_data)
                                            : NULL;
    return diff ? diff_json(inventory, diff) : NULL;
}

static json_t *api_promote(Call *call)
{
    const Inventory *inventory = read_inventory(call);
    const Deployment *deployment = find(call, inventory, call->name);
    if (!deployment || !plan_promotion(inventory, call->diags, deployment->id))
        return NULL;
    return launch(call, (const char *[]){"deployment", "promote", deployment->id, NULL});
}

/* Without an id, to the previous publication. */
static json_t *api_rollback(Call *call)
{
    const char *id = call_text(call, call->body, "deployment_id");
    bool applies = call_switch(call, call->body, "apply");
    const Inventory *inventory = read_inventory(call);
    const Rebinding *rollback = inventory ? plan_rollback(inventory, call->diags, id) : NULL;
    if (!rollback)
        return NULL;
    if (!applies)
        return preview_json(inventory, rollback, call->diags);
    return launch(call, (const char *[]){"deployment", "rollback",
                                         id ? rollback->deployment_id : "--previous",
                                         "--auto-approve", NULL});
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
        return janitor_json(inventory, plan_janitor(inventory, limits), false);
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
    {"deployments/*/promote", api_promote, NEEDS_WAREHOUSE, ""},
    {"rollback", api_rollback, NEEDS_WAREHOUSE, "deployment_id apply"},
    {"janitor", api_janitor, NEEDS_WAREHOUSE, "retention_days rollback_deployments apply"},
    {0},
};
