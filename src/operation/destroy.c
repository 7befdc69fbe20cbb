#include "operation/destroy.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "operation/read_inventory.h"
#include "operation/removal_run.h"
#include "operation/workspace.h"
#include "plan/removal/codes.h"
#include "report/removal_report.h"
#include "state/lock.h"
#include "workflow/summary.h"

static const Destruction *plan_from(const Destroy *destroy, const Inventory *inventory)
{
    Diags *diags = destroy->operation.diags;
    const Destruction *destruction =
        plan_destruction(diags, destroy->manifest, inventory, destroy->request);
    return destruction && removal_inspect(destroy->operation.client, diags, destruction->removal)
               ? destruction
               : NULL;
}

static const Workflow *plan(Operation *operation)
{
    Destroy *destroy = (Destroy *)operation;
    destroy->planned_ms = clock_ms();
    const Inventory *inventory =
        inventory_read(operation->client, operation->diags, operation->config);
    operation->run_log.catalog = inventory ? inventory->catalog : NULL;
    destroy->destruction = inventory ? plan_from(destroy, inventory) : NULL;
    if (!destroy->destruction)
        return NULL;
    operation->model_count = destroy->destruction->models.count;
    return &destroy->destruction->removal->workflow;
}

static const char *actor(const Operation *operation)
{
    LockOwner owner = lock_owner_here(operation->diags->arena, NULL, NULL);
    return text_format(operation->diags->arena, "%s@%s", owner.user, owner.host);
}

static void describe(const Operation *operation, json_t *started)
{
    const Destroy *destroy = (const Destroy *)operation;
    JSON_SET(started, {"actor", json_text(actor(operation))},
             {"selectors", json_strings(&destroy->request.select)});
    if (!destroy->destruction)
        return;
    json_t *texts = json_array();
    Statements statements = workflow_statements(&destroy->destruction->removal->workflow);
    EACH(i, statements)
        json_array_append_new(
            texts, json_text(statement_text(operation->diags->arena, statements.items[i])));
    JSON_SET(started, {"plan", destruction_json(destroy->destruction)}, {"statements", texts});
}

static bool approve(Operation *operation)
{
    const Destroy *destroy = (const Destroy *)operation;
    if (!destroy->approve(destroy->context, destroy->destruction))
        return false;
    if (removal_has_work(destroy->destruction->removal))
        run_log_event(&operation->run_log, "destruction_approved", NULL,
                      JSON_OBJECT({"actor", json_text(actor(operation))},
                                  {"answers", json_strings(&destroy->destruction->challenges)}));
    return true;
}

static bool refuse(const Operation *operation, const char *code, const char *fact)
{
    Diag *diag = diag_error(operation->diags, code, NOWHERE, "%s", fact);
    diag_note(diag, NOWHERE, "nothing was dropped");
    diag_hint(diag, "run 'stb %s' again for a new plan", operation->kind->command);
    return false;
}

static bool project_is_unchanged(const Destroy *destroy)
{
    Arena *arena = destroy->operation.diags->arena;
    Diags findings = {.arena = arena};
    const Manifest *now = workspace_compile(&findings, &destroy->manifest->config->overrides);
    return now && text_equal(destruction_project_fingerprint(arena, now),
                             destruction_project_fingerprint(arena, destroy->manifest));
}

/* By either clock, since one of them may have been set back or have stood still. */
static bool has_expired(const Destroy *destroy, const Catalog *now)
{
    const int64_t valid_ms = (int64_t)DESTRUCTION_VALID_MINUTES * 60 * 1000;
    return clock_ms() - destroy->planned_ms > valid_ms ||
           now->now - destroy->destruction->removal->inventory->catalog->now > valid_ms;
}

static bool is_current(Operation *operation)
{
    const Destroy *destroy = (const Destroy *)operation;
    Arena *arena = operation->diags->arena;
    if (!project_is_unchanged(destroy))
        return refuse(operation, CODE_CATALOG_CHANGED,
                      "the project has changed since the plan was made");
    const Inventory *inventory =
        inventory_read(operation->client, operation->diags, operation->config);
    if (!inventory)
        return false;
    if (has_expired(destroy, inventory->catalog))
        return refuse(
            operation, CODE_PLAN_EXPIRED,
            text_format(arena, "the plan is more than %d minutes old", DESTRUCTION_VALID_MINUTES));
    const Destruction *fresh = plan_from(destroy, inventory);
    if (!fresh || !removals_agree(fresh->removal, destroy->destruction->removal))
        return refuse(operation, CODE_CATALOG_CHANGED,
                      text_format(arena, "database '%s' has changed since the plan was made",
                                  operation->config->database));
    /* Who approved what is on record before the first drop, however the run ends. */
    run_log_flush_if_due(&operation->run_log, operation->client);
    return true;
}

static Outcome conclude(Operation *operation)
{
    return removal_conclude(operation, ((const Destroy *)operation)->destruction->removal);
}

static json_t *summary(const Operation *operation)
{
    return JSON_SET(destruction_json(((const Destroy *)operation)->destruction),
                    {"actor", json_text(actor(operation))});
}

int destroy_run(Destroy *destroy)
{
    OperationKind *kind = NEW(destroy->operation.diags->arena, OperationKind);
    *kind = (OperationKind){destroy->request.resets_target ? "reset-target" : "destroy",
                            plan,
                            describe,
                            .approve = approve,
                            .is_current = is_current,
                            .conclude = conclude,
                            .summary = summary,
                            .records_are_changes = true};
    destroy->operation.config = destroy->manifest->config;
    destroy->operation.mode = destroy->manifest->config->default_mode;
    return operation_run(&destroy->operation, kind);
}
