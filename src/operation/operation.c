#include "operation/operation.h"

#include "base/hash.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "clickhouse/read_dependants.h"
#include "execute/settings_check.h"
#include "state/lock.h"
#include "state/read_catalog.h"
#include "workflow/summary.h"

#include <inttypes.h>

const Inventory *inventory_read(Client *client, Diags *diags, const Config *config)
{
    const Catalog *catalog = catalog_read(client, diags, config, MODE_VIRTUAL);
    settings_warn_of_risk(client, diags);
    if (!catalog)
        return NULL;
    Reply reply = dependants_read_naming(client, catalog);
    if (reply.failure)
        client_report(client, diags, &reply, "read the views of other databases");
    return reply.failure ? NULL : inventory_take(catalog);
}

const Inventory *inventory_of_catalog(Client *client, Diags *diags, const Config *config)
{
    static const Ledger empty;
    Catalog *catalog = catalog_read(client, diags, config, MODE_DIRECT);
    if (catalog)
        catalog->ledger = &empty;
    return catalog ? inventory_take(catalog) : NULL;
}

bool operation_begin(Operation *operation, const char *command)
{
    operation->run_log = run_log_open(operation->diags, operation->config, command);
    interrupt_catch();
    if (lock_wait_until_free(operation->client, operation->diags, operation->config->database))
        operation->inventory =
            inventory_read(operation->client, operation->diags, operation->config);
    operation->run_log.catalog = operation->inventory ? operation->inventory->catalog : NULL;
    return operation->inventory != NULL;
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

static bool is_still_valid(void *context)
{
    Operation *operation = context;
    const Inventory *fresh = inventory_read(operation->client, operation->diags, operation->config);
    if (!fresh || text_equal(digest(fresh), digest(operation->inventory)))
        return fresh != NULL;
    Diag *diag = diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
                            "the deployments of database '%s' have changed since they were read",
                            operation->config->database);
    diag_note(diag, NOWHERE, "nothing was changed by this command");
    diag_hint(diag, "run 'stb %s' again", operation->run_log.command);
    return false;
}

bool operation_execute(Operation *operation, const Workflow *workflow)
{
    RunLog *run_log = &operation->run_log;
    run_log_event(run_log, "run_started", NULL,
                  json_pack("{s:s, s:s, s:s, s:s*, s:s, s:I, s:o, s:o}", "command",
                            run_log->command, "displayCommand",
                            text_format(workflow->arena, "stb %s", run_log->command), "mode",
                            run_mode_names[MODE_VIRTUAL], "deploymentId", run_log->deployment_id,
                            "toolVersion", STB_VERSION, "totalStatements",
                            (json_int_t)workflow_statement_count(workflow), "database",
                            json_text(operation->config->database), "projectIdentity",
                            json_text(operation->config->name)));
    if (!settings_check_workflow(operation->client, operation->diags, workflow,
                                 &operation->inventory->catalog->topology))
        return false;
    operation->execution = (Execution){operation->client,   run_log,        workflow,
                                       operation->observer, is_still_valid, .context = operation};
    execution_run(&operation->execution);
    return operation->execution.outcome == OUTCOME_SUCCEEDED;
}

int operation_end(Operation *operation, json_t *summary)
{
    const Diag *error = diags_first_error(operation->diags);
    Outcome outcome = summary ? OUTCOME_SUCCEEDED : outcome_of_stop(operation->diags);
    bool has_run = operation->execution.results.count > 0;
    Ending ending = {.outcome = outcome,
                     .exit_code = outcome_exit_code(outcome),
                     .error = error ? error->message : NULL,
                     .mode = operation->execution.workflow ? run_mode_names[MODE_VIRTUAL] : NULL,
                     .materialized = !has_run  ? NULL
                                     : summary ? "applied"
                                               : "failed",
                     .summary = json_incref(summary)};
    bool can_record = operation->inventory && operation->inventory->catalog->database_exists;
    run_log_close(&operation->run_log, can_record ? operation->client : NULL, &ending);
    return ending.exit_code;
}
