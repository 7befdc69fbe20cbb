#include "operation/rename_project.h"

#include "base/json.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "state/lock.h"
#include "state/read_catalog.h"
#include "state/records.h"

static bool count_manifests(const ProjectRenameRun *renaming, const Catalog *catalog,
                            ManifestCounts *counts)
{
    Client *client = renaming->operation.client;
    SqlArg old_name = TEXT(renaming->request.old_name), new_name = TEXT(renaming->request.new_name);
    Reply reply = {0};
    Rows rows = records_select(
        client_node(client, 0), catalog, MANIFESTS_TABLE, 2,
        SQL_FORMAT(catalog->arena, "max(project_identity = ?), max(project_identity = ?)", old_name,
                   new_name),
        SQL_FORMAT(catalog->arena, "WHERE project_identity IN (?, ?) GROUP BY " MANIFEST_KEY,
                   old_name, new_name),
        &reply);
    EACH(i, rows) {
        bool is_old = text_integer(rows.items[i].items[0]);
        bool is_new = text_integer(rows.items[i].items[1]);
        counts->only_old += !is_new;
        counts->only_new += !is_old;
        counts->shared += is_old && is_new;
    }
    return !reply.failure ||
           !client_report(client, renaming->operation.diags, &reply, "read the manifests");
}

static const Workflow *plan(Operation *operation)
{
    ProjectRenameRun *renaming = (ProjectRenameRun *)operation;
    const Catalog *catalog =
        catalog_read(operation->client, operation->diags, renaming->manifest->config, MODE_DIRECT);
    ManifestCounts counts = {0};
    operation->run_log.catalog = catalog;
    renaming->rename = catalog && count_manifests(renaming, catalog, &counts)
                           ? plan_project_rename(operation->diags, renaming->manifest, catalog,
                                                 renaming->request, counts)
                           : NULL;
    return renaming->rename ? &renaming->rename->workflow : NULL;
}

bool project_rename_preview(ProjectRenameRun *renaming)
{
    Operation *operation = &renaming->operation;
    return lock_wait_until_free(operation->client, operation->diags,
                                renaming->manifest->config->database) &&
           plan(operation);
}

static bool approve(Operation *operation)
{
    (void)operation;
    return true;
}

/* The copy takes whatever is there by then, so only a new reason to refuse matters. */
static bool is_current(Operation *operation)
{
    ProjectRenameRun again = *(const ProjectRenameRun *)operation;
    return plan(&again.operation) != NULL;
}

static json_t *summary(const Operation *operation)
{
    const ProjectRename *rename = ((const ProjectRenameRun *)operation)->rename;
    return JSON_OBJECT({"old_name", json_text(rename->request.old_name)},
                       {"new_name", json_text(rename->request.new_name)},
                       {"copied_manifests", json_count(rename->manifests.only_old)});
}

int project_rename_run(ProjectRenameRun *renaming)
{
    static const OperationKind kind = {"rename-project",   plan,
                                       .approve = approve, .is_current = is_current,
                                       .summary = summary, .records_are_changes = true};
    renaming->operation.config = renaming->manifest->config;
    renaming->operation.mode = renaming->manifest->config->default_mode;
    return operation_run(&renaming->operation, &kind);
}
