#include "operation/maintenance.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "operation/read_inventory.h"
#include "plan/deployments/promote.h"
#include "plan/deployments/rollback.h"
#include "plan/digest.h"
#include "report/deployment_json.h"

#include <inttypes.h>

/* NULL if the database cannot be read. */
static Maintenance *inspect(Operation *operation)
{
    Maintenance *maintenance = (Maintenance *)operation;
    if (!maintenance->inventory)
        maintenance->inventory =
            inventory_read(operation->client, operation->diags, operation->config);
    operation->run_log.catalog = maintenance->inventory ? maintenance->inventory->catalog : NULL;
    return maintenance->inventory ? maintenance : NULL;
}

static bool approve(Operation *operation)
{
    const Maintenance *maintenance = (const Maintenance *)operation;
    return !maintenance->approve || maintenance->approve(maintenance->context, maintenance);
}

/* Everything that another run could have changed and that an operation decides by. */
static const char *state_hash(const Inventory *inventory)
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
    Maintenance *maintenance = (Maintenance *)operation;
    const Inventory *fresh = maintenance->latest =
        inventory_read(operation->client, operation->diags, operation->config);
    if (!fresh || text_equal(state_hash(fresh), state_hash(maintenance->inventory)))
        return fresh != NULL;
    Diag *diag = diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
                            "the deployments of database '%s' have changed since they were read",
                            operation->config->database);
    diag_note(diag, NOWHERE, "nothing was changed by this command");
    diag_hint(diag, "run 'stb %s' again", operation->kind->command);
    return false;
}

const char *maintenance_preview(Maintenance *maintenance, const OperationKind *kind)
{
    const Workflow *workflow = kind->plan(&maintenance->operation);
    return workflow
               ? digest_of_maintenance(maintenance->inventory, workflow, maintenance->rebinding)
               : NULL;
}

static const char *digest(const Operation *operation)
{
    Maintenance again = *(const Maintenance *)operation;
    again.operation.diags = &(Diags){.arena = operation->diags->arena};
    if (again.latest)
        again.inventory = again.latest;
    return maintenance_preview(&again, operation->kind);
}

static const Workflow *take_rebinding(Maintenance *maintenance, const Rebinding *rebinding)
{
    if (!rebinding)
        return NULL;
    maintenance->rebinding = rebinding;
    maintenance->operation.run_log.deployment_id = rebinding->deployment_id;
    return &rebinding->workflow;
}

static const Workflow *take_janitor_plan(Maintenance *maintenance, const JanitorPlan *plan)
{
    if (!plan || !janitor_plan_is_safe(maintenance->inventory, plan, maintenance->operation.diags))
        return NULL;
    maintenance->janitor_plan = plan;
    maintenance->operation.run_log.deployment_id = plan->discarded ? plan->discarded->id : NULL;
    return &plan->workflow;
}

static const Workflow *plan_to_promote(Operation *operation)
{
    Maintenance *maintenance = inspect(operation);
    return maintenance ? take_rebinding(maintenance,
                                        plan_promotion(maintenance->inventory, operation->diags,
                                                       maintenance->deployment_id))
                       : NULL;
}

static const Workflow *plan_to_roll_back(Operation *operation)
{
    Maintenance *maintenance = inspect(operation);
    return maintenance
               ? take_rebinding(maintenance, plan_rollback(maintenance->inventory, operation->diags,
                                                           maintenance->deployment_id))
               : NULL;
}

static const Workflow *plan_to_repair(Operation *operation)
{
    Maintenance *maintenance = inspect(operation);
    return maintenance
               ? take_rebinding(maintenance,
                                plan_repair(maintenance->inventory, operation->diags,
                                            maintenance->stable_view, maintenance->deployment_id))
               : NULL;
}

static const Workflow *plan_to_clean_up(Operation *operation)
{
    Maintenance *maintenance = inspect(operation);
    if (!maintenance)
        return NULL;
    JanitorPlan *plan = plan_janitor(maintenance->inventory, maintenance->limits);
    maintenance->pruned = add_old_record_deletions(&plan->workflow, maintenance->inventory->catalog,
                                                   maintenance->ages);
    return take_janitor_plan(maintenance, plan);
}

static const Workflow *plan_to_discard(Operation *operation)
{
    Maintenance *maintenance = inspect(operation);
    return maintenance ? take_janitor_plan(maintenance,
                                           plan_discard(maintenance->inventory, operation->diags,
                                                        maintenance->deployment_id))
                       : NULL;
}

static const Workflow *plan_to_reconcile(Operation *operation)
{
    Maintenance *maintenance = inspect(operation);
    if (!maintenance)
        return NULL;
    maintenance->reconciliation =
        plan_reconcile(operation->diags, maintenance->manifest, maintenance->inventory->catalog,
                       &maintenance->select);
    return &maintenance->reconciliation->workflow;
}

static json_t *rebinding_summary(const Operation *operation)
{
    const Maintenance *maintenance = (const Maintenance *)operation;
    return rebinding_json(maintenance->inventory, maintenance->rebinding);
}

static json_t *repair_summary(const Operation *operation)
{
    const Maintenance *maintenance = (const Maintenance *)operation;
    return repair_json(maintenance->rebinding);
}

static json_t *janitor_summary(const Operation *operation)
{
    const Maintenance *maintenance = (const Maintenance *)operation;
    return JSON_SET(janitor_json(maintenance->inventory, maintenance->janitor_plan, true),
                    {"pruned_tables", json_strings(&maintenance->pruned)});
}

static json_t *discard_summary(const Operation *operation)
{
    const Maintenance *maintenance = (const Maintenance *)operation;
    return discard_json(maintenance->janitor_plan);
}

static json_t *reconcile_summary(const Operation *operation)
{
    const Maintenance *maintenance = (const Maintenance *)operation;
    return reconciliation_json(maintenance->reconciliation, operation->config->database, true);
}

#define MAINTENANCE(command, plan, summarise)                                                      \
    {                                                                                              \
        command, plan, .approve = approve, .is_current = is_current, .summary = summarise,         \
                       .records_are_changes = true, .digest = digest                               \
    }

const OperationKind promotion_operation =
    MAINTENANCE("deployment promote", plan_to_promote, rebinding_summary);
const OperationKind rollback_operation =
    MAINTENANCE("deployment rollback", plan_to_roll_back, rebinding_summary);
const OperationKind repair_operation =
    MAINTENANCE("repair active-view", plan_to_repair, repair_summary);
const OperationKind janitor_operation = MAINTENANCE("janitor", plan_to_clean_up, janitor_summary);
const OperationKind discard_operation =
    MAINTENANCE("deployment discard", plan_to_discard, discard_summary);
const OperationKind reconcile_operation =
    MAINTENANCE("reconcile", plan_to_reconcile, reconcile_summary);

int maintenance_run(Maintenance *maintenance, const OperationKind *kind)
{
    maintenance->operation.mode = MODE_VIRTUAL;
    return operation_run(&maintenance->operation, kind);
}
