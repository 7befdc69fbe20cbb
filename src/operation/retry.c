#include "operation/retry.h"

#include "compile/statements.h"
#include "operation/sort_letters.h"
#include "report/retry_report.h"
#include "state/read_catalog.h"

/* A consumer's letters are stamped when its batch is selected, and written a moment later. Those of
 * a batch that is still on its way have higher offsets than any range that is retried. */
static bool sort_source(Retry *retry, const Catalog *catalog, const Source *source)
{
    Client *client = retry->operation.client;
    Diags *diags = retry->operation.diags;
    for (size_t node = 0; node < client_node_count(client); node++) {
        SortedLetters sorted = {.set = {catalog, source, node, catalog->now}};
        if (client_leads_shard(client, node) && !letters_sort(client, diags, &sorted))
            return false;
        if (sorted.messages == 0)
            continue;
        if (!retry_check_source(diags, catalog, source))
            return false;
        PUSH(diags->arena, retry->sets, sorted);
    }
    return true;
}

static const Workflow *plan(Operation *operation)
{
    Retry *retry = (Retry *)operation;
    Strings secrets = render_secret_values(operation->diags->arena, retry->manifest);
    client_add_secrets(operation->client, &secrets);
    const Catalog *catalog =
        catalog_read_for(operation->client, operation->diags, retry->manifest, MODE_DIRECT);
    operation->run_log.catalog = catalog;
    if (!catalog)
        return NULL;
    for (size_t i = 0; catalog_metadata(catalog, DEAD_LETTERS_TABLE) && i < retry->sources.count;
         i++) {
        if (!sort_source(retry, catalog, retry->sources.items[i]))
            return NULL;
    }
    retry->workflow = retry_workflow(catalog, &retry->sets);
    return &retry->workflow;
}

static bool approve(Operation *operation)
{
    const Retry *retry = (const Retry *)operation;
    return retry->workflow.steps.count == 0 || retry->approve(retry->context, retry);
}

/* If another retry has come between, the workflow finds that its letters are gone. */
static bool is_current(Operation *operation)
{
    const Retry *retry = (const Retry *)operation;
    const Catalog *catalog =
        catalog_read_for(operation->client, operation->diags, retry->manifest, MODE_DIRECT);
    bool is_ready = catalog != NULL;
    for (size_t i = 0; is_ready && i < retry->sets.count; i++)
        is_ready = retry_check_source(operation->diags, catalog, retry->sets.items[i].set.source);
    return is_ready;
}

/* The one failure that a second run cannot make up for. */
static Outcome conclude(Operation *operation)
{
    const Execution *execution = &operation->execution;
    const Statement *failed =
        execution->failed_step ? step_statement(execution->failed_step) : NULL;
    if (failed && failed->must_finish && execution->failure &&
        execution->failed_reply.failure == FAILURE_SERVER)
        diag_hint(execution->failure,
                  "the landing table may now have messages that some models lack: correct the "
                  "cause, retry again, and then rebuild the source's models");
    return execution->outcome;
}

static json_t *summary(const Operation *operation)
{
    return retry_json(operation->diags->arena, &((const Retry *)operation)->sets);
}

int retry_run(Retry *retry)
{
    static const OperationKind kind = {"dead-letters retry",       plan,
                                       .approve = approve,         .is_current = is_current,
                                       .conclude = conclude,       .summary = summary,
                                       .records_are_changes = true};
    retry->operation.config = retry->manifest->config;
    return operation_run(&retry->operation, &kind);
}
