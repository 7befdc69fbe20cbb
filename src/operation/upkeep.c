#include "operation/upkeep.h"

#include "base/hash.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "operation/read_inventory.h"
#include "plan/deployments/promote.h"
#include "plan/deployments/rollback.h"
#include "report/deployment_json.h"

#include <inttypes.h>

/* NULL if the database cannot be read. */
static Upkeep *inspect(Operation *operation)
{
    Upkeep *upkeep = (Upkeep *)operation;
    upkeep->inventory = inventory_read(operation->client, operation->diags, operation->config);
    operation->run_log.catalog = upkeep->inventory ? upkeep->inventory->catalog : NULL;
    return upkeep->inventory ? upkeep : NULL;
}

static bool approve(Operation *operation)
{
    const Upkeep *upkeep = (const Upkeep *)operation;
    return !upkeep->approve || upkeep->approve(upkeep->context, upkeep);
}

/* Everything that another run could have changed and that an operation decides by. */
static const char *digest(const Inventory *inventory)
{
    const Catalog *catalog = inventory->catalog;
    Buf state = {.arena = inventory->arena};
    buf_printf(&state, "%zu\n", inventory->ledger->publications.count);
    EACH(i, inventory->deployments) {
        const Deployment *deployment = inventory->deployments.items[i];
        buf_printf(&state, "%s %d %" PRId64 " %s\n", deployment->id, (int)deployment->state,
                   deployment->record ? deployment->record->built_at : 0,
                   strings_join(state.arena, &deployment->relations, " "));
        EACH(j, deployment->members) {
            const Relation *holder = catalog_relation(catalog, deployment->members.items[j].name);
            buf_printf(&state, "%s\n", holder ? holder->engine : "");
        }
    }
    EACH(i, inventory->live.entries)
        buf_printf(&state, "%s\n", (const char *)inventory->live.entries.items[i].value);
    Strings models = map_sorted_keys(state.arena, &catalog->fingerprints);
    EACH(i, models) {
        const Fingerprint *fingerprint = map_get(&catalog->fingerprints, models.items[i]);
        buf_printf(&state, "%s %d\n", fingerprint->hash ? fingerprint->hash : "",
                   fingerprint->is_unfinished);
    }
    return hash_text(state.arena, buf_text(&state));
}

static bool is_current(Operation *operation)
{
    const Inventory *fresh = inventory_read(operation->client, operation->diags, operation->config);
    if (!fresh || text_equal(digest(fresh), digest(((const Upkeep *)operation)->inventory)))
        return fresh != NULL;
    Diag *diag = diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
                            "the deployments of database '%s' have changed since they were read",
                            operation->config->database);
    diag_note(diag, NOWHERE, "nothing was changed by this command");
    diag_hint(diag, "run 'stb %s' again", operation->kind->command);
    return false;
}

static const Workflow *take_rebinding(Upkeep *upkeep, const Rebinding *rebinding)
{
    if (!rebinding)
        return NULL;
    upkeep->rebinding = rebinding;
    upkeep->operation.run_log.deployment_id = rebinding->deployment_id;
    return &rebinding->workflow;
}

static const Workflow *take_janitor_plan(Upkeep *upkeep, const JanitorPlan *plan)
{
    if (!plan || !janitor_plan_is_safe(upkeep->inventory, plan, upkeep->operation.diags))
        return NULL;
    upkeep->janitor_plan = plan;
    upkeep->operation.run_log.deployment_id = plan->discarded ? plan->discarded->id : NULL;
    return &plan->workflow;
}

static const Workflow *plan_to_promote(Operation *operation)
{
    Upkeep *upkeep = inspect(operation);
    return upkeep ? take_rebinding(upkeep, plan_promotion(upkeep->inventory, operation->diags,
                                                          upkeep->deployment_id))
                  : NULL;
}

static const Workflow *plan_to_roll_back(Operation *operation)
{
    Upkeep *upkeep = inspect(operation);
    return upkeep ? take_rebinding(upkeep, plan_rollback(upkeep->inventory, operation->diags,
                                                         upkeep->deployment_id))
                  : NULL;
}

static const Workflow *plan_to_repair(Operation *operation)
{
    Upkeep *upkeep = inspect(operation);
    return upkeep ? take_rebinding(upkeep, plan_repair(upkeep->inventory, operation->diags,
                                                       upkeep->stable_view, upkeep->deployment_id))
                  : NULL;
}

static const Workflow *plan_to_clean_up(Operation *operation)
{
    Upkeep *upkeep = inspect(operation);
    return upkeep ? take_janitor_plan(upkeep, plan_janitor(upkeep->inventory, upkeep->limits))
                  : NULL;
}

static const Workflow *plan_to_discard(Operation *operation)
{
    Upkeep *upkeep = inspect(operation);
    return upkeep ? take_janitor_plan(upkeep, plan_discard(upkeep->inventory, operation->diags,
                                                           upkeep->deployment_id))
                  : NULL;
}

static const Workflow *plan_to_reconcile(Operation *operation)
{
    Upkeep *upkeep = inspect(operation);
    if (!upkeep)
        return NULL;
    upkeep->reconciliation = plan_reconcile(operation->diags, upkeep->manifest,
                                            upkeep->inventory->catalog, &upkeep->select);
    return &upkeep->reconciliation->workflow;
}

static json_t *rebinding_summary(const Operation *operation)
{
    const Upkeep *upkeep = (const Upkeep *)operation;
    return rebinding_json(upkeep->inventory, upkeep->rebinding);
}

static json_t *repair_summary(const Operation *operation)
{
    const Upkeep *upkeep = (const Upkeep *)operation;
    return repair_json(upkeep->rebinding);
}

static json_t *janitor_summary(const Operation *operation)
{
    const Upkeep *upkeep = (const Upkeep *)operation;
    return janitor_json(upkeep->inventory, upkeep->janitor_plan, true);
}

static json_t *discard_summary(const Operation *operation)
{
    const Upkeep *upkeep = (const Upkeep *)operation;
    return discard_json(upkeep->janitor_plan);
}

static json_t *reconcile_summary(const Operation *operation)
{
    const Upkeep *upkeep = (const Upkeep *)operation;
    return reconciliation_json(upkeep->reconciliation, operation->config->database, true);
}

#define UPKEEP(command, plan, summarise)                                                           \
    {                                                                                              \
        command, plan, .approve = approve, .is_current = is_current, .summary = summarise,         \
                       .records_are_changes = true                                                 \
    }

const OperationKind promotion_operation =
    UPKEEP("deployment promote", plan_to_promote, rebinding_summary);
const OperationKind rollback_operation =
    UPKEEP("deployment rollback", plan_to_roll_back, rebinding_summary);
const OperationKind repair_operation = UPKEEP("repair active-view", plan_to_repair, repair_summary);
const OperationKind janitor_operation = UPKEEP("janitor", plan_to_clean_up, janitor_summary);
const OperationKind discard_operation =
    UPKEEP("deployment discard", plan_to_discard, discard_summary);
const OperationKind reconcile_operation = UPKEEP("reconcile", plan_to_reconcile, reconcile_summary);

int upkeep_run(Upkeep *upkeep, const OperationKind *kind)
{
    upkeep->operation.mode = MODE_VIRTUAL;
    return operation_run(&upkeep->operation, kind);
}
