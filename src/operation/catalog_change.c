#include "operation/catalog_change.h"

#include "clickhouse/codes.h"
#include "clickhouse/read_dependants.h"
#include "compile/statements.h"
#include "state/read_catalog.h"
#include "workflow/summary.h"

static const Catalog *inspect(const CatalogChange *change)
{
    const Operation *operation = &change->operation;
    Client *client = operation->client;
    Diags *diags = operation->diags;
    const Catalog *catalog = change->manifest
                                 ? catalog_read_for(client, diags, change->manifest, MODE_VIRTUAL)
                                 : catalog_read(client, diags, operation->config, MODE_VIRTUAL);
    return catalog && catalog_read_all_dependants(client, diags, catalog) ? catalog : NULL;
}

static const Workflow *plan(Operation *operation)
{
    CatalogChange *change = (CatalogChange *)operation;
    const Catalog *catalog = operation->run_log.catalog = inspect(change);
    return change->workflow = catalog ? change->plan(change, operation->diags, catalog) : NULL;
}

static bool approve(Operation *operation)
{
    CatalogChange *change = (CatalogChange *)operation;
    return workflow_is_empty(change->workflow) || change->approve(change);
}

/* What the second plan finds is left unsaid: the next run says it, if it still holds. */
static bool is_current(Operation *operation)
{
    CatalogChange *change = (CatalogChange *)operation;
    const Catalog *catalog = inspect(change);
    if (!catalog)
        return false;
    const Workflow *fresh = change->plan(change, &(Diags){.arena = catalog->arena}, catalog);
    if (fresh && workflow_same_work(fresh, change->workflow))
        return true;
    Diag *diag = diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
                            "database '%s' has changed since the plan was made", catalog->database);
    diag_hint(diag, "run 'stb %s' again for a new plan", change->command);
    return false;
}

static json_t *summary(const Operation *operation)
{
    const CatalogChange *change = (const CatalogChange *)operation;
    return change->summary(change);
}

int catalog_change_run(CatalogChange *change)
{
    Operation *operation = &change->operation;
    Arena *arena = operation->diags->arena;
    if (change->manifest) {
        Strings secrets = render_secret_values(arena, change->manifest);
        client_add_secrets(operation->client, &secrets);
    }
    OperationKind *kind = NEW(arena, OperationKind);
    *kind = (OperationKind){change->command, plan, .approve = approve, .is_current = is_current,
                            .summary = summary};
    return operation_run(operation, kind);
}
