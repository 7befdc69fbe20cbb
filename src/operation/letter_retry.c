#include "operation/letter_retry.h"

#include "base/text.h"
#include "clickhouse/codes.h"
#include "compile/statements.h"
#include "operation/row_retry_reads.h"
#include "operation/sort_letters.h"
#include "plan/letters/codes.h"
#include "plan/letters/retry_check.h"
#include "plan/letters/retry_steps.h"
#include "report/retry_report.h"
#include "state/read_catalog.h"
#include "workflow/summary.h"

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

static RowQueries queries_for(const Retry *retry, const Catalog *catalog)
{
    return (RowQueries){retry->operation.client, retry->operation.diags, &catalog->topology,
                        .doing = "look at the dead letters"};
}

/* What could refuse the rows' swap is tried before a source's messages land. */
static Workflow workflow_for(const Retry *retry, const RowRetry *rows)
{
    Workflow workflow = {rows->catalog->arena,
                         .aftermath = "no message is lost, and none would land a second time"};
    if (rows->active.count > 0)
        add_row_retry_preparation(&workflow, rows);
    add_source_retries(&workflow, retry->rows.catalog, &retry->sets);
    if (rows->active.count > 0)
        add_row_retry_filling(&workflow, rows);
    return workflow;
}

static const Workflow *plan(Operation *operation)
{
    Retry *retry = (Retry *)operation;
    Diags *diags = operation->diags;
    const LetterChoice *choice = &retry->choice;
    Strings secrets = render_secret_values(diags->arena, retry->manifest);
    client_add_secrets(operation->client, &secrets);
    const Catalog *catalog =
        catalog_read_for(operation->client, diags, retry->manifest, MODE_VIRTUAL);
    operation->run_log.catalog = catalog;
    if (!catalog)
        return NULL;
    for (size_t i = 0; catalog_metadata(catalog, DEAD_LETTERS_TABLE) && i < choice->sources.count;
         i++) {
        if (!sort_source(retry, catalog, choice->sources.items[i]))
            return NULL;
    }
    RowQueries queries = queries_for(retry, catalog);
    retry->rows = (RowRetry){catalog, .until_ms = catalog->now};
    row_retry_foresee(&queries, &retry->rows, retry->manifest, &choice->models);
    if (queries.has_failed ||
        !row_retry_review_models(diags, &retry->rows, retry->manifest, choice->is_selected) ||
        !flow_check_agreement(diags, CODE_CANNOT_RETRY, &retry->rows.flow))
        return NULL;
    row_retry_review_flow(diags, &retry->rows);
    retry->workflow = workflow_for(retry, &retry->rows);
    return &retry->workflow;
}

/* Without the first two, a row that is on its way into a table would be taken for a missing one. */
static bool check(Operation *operation)
{
    const RowRetry *rows = &((const Retry *)operation)->rows;
    const Catalog *catalog = rows->catalog;
    const char *grant =
        !catalog->sees_inserts     ? "SELECT ON system.processes"
        : !catalog->sees_consumers ? "SELECT ON system.kafka_consumers"
        : !catalog->moves_parts
            ? sql_text(SQL_FORMAT(catalog->arena, "ALTER DELETE, TRUNCATE ON ?." OWN_PREFIX "*",
                                  NAME(catalog->database)))
            : NULL;
    if (!grant || rows->active.count == 0)
        return true;
    Diag *diag = diag_error(operation->diags, CODE_MISSING_GRANT, NOWHERE,
                            "retrying the rows of models needs %s, which user '%s' lacks", grant,
                            client_connection(operation->client)->username);
    diag_note(diag, NOWHERE, "nothing was changed");
    client_hint_grant(operation->client, diag, grant);
    return false;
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
        catalog_read_for(operation->client, operation->diags, retry->manifest, MODE_VIRTUAL);
    bool is_ready = catalog != NULL;
    for (size_t i = 0; is_ready && i < retry->sets.count; i++)
        is_ready = retry_check_source(operation->diags, catalog, retry->sets.items[i].set.source);
    if (!is_ready)
        return false;
    RowQueries queries = queries_for(retry, catalog);
    RowRetry again = {catalog, .until_ms = retry->rows.until_ms};
    row_retry_inspect_again(&queries, &again, retry->manifest, &retry->rows);
    Workflow workflow = workflow_for(retry, &again);
    if (queries.has_failed || workflow_same_work(&workflow, &retry->workflow))
        return !queries.has_failed;
    diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
               "the models or sources of database '%s' have changed since the retry was planned",
               catalog->database);
    return false;
}

static bool plan_next(Operation *operation, const Workflow **next)
{
    Retry *retry = (Retry *)operation;
    if (retry->rows.active.count == 0 || retry->landing.arena)
        return true;
    RowQueries queries = queries_for(retry, retry->rows.catalog);
    const Strings *partitions = row_retry_read_outcome(&queries, &retry->rows);
    if (queries.has_failed)
        return false;
    retry->landing = row_retry_landing(&retry->rows, partitions);
    *next = &retry->landing;
    return true;
}

static void explain_refusal(const Retry *retry)
{
    const Execution *execution = &retry->operation.execution;
    const char *message = execution->failed_reply.message;
    const Relation *table = flow_copies_refusing_table(row_retry_copies(&retry->rows), message);
    if (!table || execution->failed_step->phase != PHASE_REPLAY)
        return;
    Diag *diag = execution->failure;
    diag->code = CODE_RETRIED_ROW_REFUSED;
    diag->message = text_format(diag->arena, "'%s' cannot take the retried rows: %s", table->name,
                                server_bare_reason(diag->arena, message));
    diag_hint(diag, "no table has got them; correct its model, or give it on_row_error quarantine, "
                    "and build. Then retry again");
}

static Outcome conclude(Operation *operation)
{
    const Execution *execution = &operation->execution;
    const Statement *failed =
        execution->failed_step ? step_statement(execution->failed_step) : NULL;
    if (!failed || !execution->failure || execution->failed_reply.failure != FAILURE_SERVER)
        return execution->outcome;
    /* The one failure that a second run cannot make up for. */
    if (failed->must_finish)
        diag_hint(execution->failure,
                  "the landing table may now have messages that some models lack: correct the "
                  "cause, retry again, and then rebuild the source's models");
    else
        explain_refusal((const Retry *)operation);
    return execution->outcome;
}

static json_t *summary(const Operation *operation)
{
    const Retry *retry = (const Retry *)operation;
    return retry_json(operation->diags->arena, &retry->sets, &retry->rows);
}

int retry_run(Retry *retry)
{
    static const OperationKind kind = {"dead-letters retry",     plan,
                                       .check = check,           .approve = approve,
                                       .is_current = is_current, .conclude = conclude,
                                       .summary = summary,       .records_are_changes = true,
                                       .plan_next = plan_next};
    retry->operation.config = retry->manifest->config;
    return operation_run(&retry->operation, &kind);
}
