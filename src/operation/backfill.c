#include "operation/backfill.h"

#include "base/text.h"
#include "clickhouse/codes.h"
#include "compile/statements.h"
#include "operation/backfill_reads.h"
#include "operation/history_files.h"
#include "operation/local_files.h"
#include "operation/row_queries.h"
#include "plan/backfill/backfill_check.h"
#include "plan/backfill/codes.h"
#include "plan/backfill/copies.h"
#include "plan/backfill/workflows.h"
#include "report/backfill_report.h"
#include "state/read_catalog.h"
#include "workflow/summary.h"

#include <string.h>

static bool inspect(Backfill *backfill, BackfillPlan *plan)
{
    Client *client = backfill->operation.client;
    Diags *diags = backfill->operation.diags;
    plan->request = &backfill->request;
    plan->catalog = catalog_read_for(client, diags, backfill->manifest, MODE_DIRECT);
    return plan->catalog && review_source(diags, plan->catalog, plan->request->source) &&
           backfill_read_flow(client, diags, plan) &&
           flow_check_agreement(diags, CODE_CANNOT_BACKFILL, &plan->flow) &&
           backfill_read_records(client, diags, plan);
}

static bool has_files(const Backfill *backfill, FileState state)
{
    return history_files_in(backfill->operation.diags->arena, &backfill->plan.files, state).count >
           0;
}

static bool check_any_rows(const Backfill *backfill)
{
    if (has_files(backfill, FILE_NEW) || has_files(backfill, FILE_KNOWN))
        return true;
    diag_hint(diag_error(backfill->operation.diags, CODE_NO_ROWS, NOWHERE, "'%s' has no rows",
                         backfill->request.location.shown),
              "check how it was written");
    return false;
}

static bool choose_files(Backfill *backfill)
{
    Client *client = backfill->operation.client;
    Diags *diags = backfill->operation.diags;
    BackfillPlan *plan = &backfill->plan;
    if (!history_files_find(client, diags, plan->request, &plan->files))
        return false;
    records_recognise(diags->arena, &plan->records, &plan->files);
    records_number(&plan->records, &plan->files);
    HistoryFiles fresh = history_files_in(diags->arena, &plan->files, FILE_NEW);
    EACH(i, fresh) {
        if (!history_file_describe(client, diags, plan->request, fresh.items[i]))
            return false;
    }
    return check_any_rows(backfill);
}

static const Workflow *plan_reading(Operation *operation)
{
    Backfill *backfill = (Backfill *)operation;
    BackfillPlan *plan = &backfill->plan;
    Strings secrets = render_secret_values(operation->diags->arena, backfill->manifest);
    client_add_secrets(operation->client, &secrets);
    client_add_secrets(operation->client, &backfill->request.location.secrets);
    bool is_inspected = inspect(backfill, plan);
    operation->run_log.catalog = plan->catalog;
    if (!is_inspected || !choose_files(backfill))
        return NULL;
    if (has_files(backfill, FILE_NEW))
        review_consequences(operation->diags, plan);
    plan->stamp = plan->catalog->now;
    backfill->workflow = backfill_reading(plan);
    return &backfill->workflow;
}

static bool approve(Operation *operation)
{
    const Backfill *backfill = (const Backfill *)operation;
    return workflow_is_empty(&backfill->workflow) || backfill->approve(backfill->context, backfill);
}

static bool are_files_unchanged(const Backfill *backfill)
{
    EACH(i, backfill->plan.files) {
        const HistoryFile *file = backfill->plan.files.items[i];
        if (!file->listed && file->state == FILE_NEW &&
            !local_file_is_unchanged(backfill->operation.diags, file))
            return false;
    }
    return true;
}

static bool have_same_records(Arena *arena, const LoadRecords *a, const LoadRecords *b)
{
    return a->list.count == b->list.count &&
           text_equal(strings_join(arena, &a->landing_uuids, " "),
                      strings_join(arena, &b->landing_uuids, " "));
}

static bool is_current(Operation *operation)
{
    Backfill *backfill = (Backfill *)operation;
    BackfillPlan again = {.files = backfill->plan.files, .stamp = backfill->plan.stamp};
    if (!inspect(backfill, &again))
        return false;
    Workflow workflow = backfill_reading(&again);
    if (workflow_same_work(&workflow, &backfill->workflow) &&
        have_same_records(operation->diags->arena, &again.records, &backfill->plan.records)) {
        /* A table may have got another TTL or key, which its copy takes over. */
        backfill->plan = again;
        return are_files_unchanged(backfill);
    }
    diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
               "another run has changed database '%s' since the backfill was planned",
               again.catalog->database);
    return false;
}

static bool approve_contents(Backfill *backfill)
{
    Client *client = backfill->operation.client;
    Diags *diags = backfill->operation.diags;
    int64_t overlapping;
    return backfill_read_tables(client, diags, &backfill->plan) &&
           backfill_read_overlap(client, diags, &backfill->plan, &overlapping) &&
           (!review_contents(diags, &backfill->plan, overlapping) ||
            backfill->confirm(backfill->context));
}

static bool plan_next(Operation *operation, const Workflow **next)
{
    Backfill *backfill = (Backfill *)operation;
    BackfillPlan *plan = &backfill->plan;
    Diags *diags = operation->diags;
    if (backfill->is_landing)
        return true;
    if (!are_files_unchanged(backfill) || !backfill_read_tally(operation->client, diags, plan) ||
        !review_rows(diags, plan) || !check_any_rows(backfill))
        return false;
    bool has_found_copies = records_recognise(diags->arena, &plan->records, &plan->files);
    if (!review_beginnings(diags, plan))
        return false;
    bool has_more = has_files(backfill, FILE_NEW);
    if (has_more && !has_found_copies && !approve_contents(backfill))
        return false;
    backfill->is_landing = !(has_more && has_found_copies);
    backfill->workflow = backfill->is_landing ? backfill_landing(plan) : backfill_rereading(plan);
    *next = &backfill->workflow;
    return true;
}

static void explain_failed_load(const Backfill *backfill, const HistoryFile *file)
{
    const Execution *execution = &backfill->operation.execution;
    Diag *diag = execution->failure;
    const char *message = execution->failed_reply.message;
    const Relation *table = flow_copies_refusing_table(backfill_copies(&backfill->plan), message);
    const char *reason = server_bare_reason(diag->arena, message);
    if (table) {
        diag->code = CODE_MODEL_REFUSES_FILE;
        diag->message = text_format(diag->arena, "'%s' cannot take the rows of '%s': %s",
                                    table->name, file->name, reason);
        diag_hint(diag, "correct the file; or correct the model, or give it on_row_error "
                        "quarantine, and build. Then run the command again");
    } else {
        diag->code = CODE_FILE_UNREADABLE;
        diag->message = text_format(diag->arena, "could not load '%s' as %s: %s", file->name,
                                    file_format_names[file->format], reason);
        diag_hint(diag, "check that the file is whole and has that format, then run the command "
                        "again");
    }
}

static Outcome conclude(Operation *operation)
{
    Backfill *backfill = (Backfill *)operation;
    const Execution *execution = &operation->execution;
    const Reply *reply = &execution->failed_reply;
    const HistoryFile *file = copies_file_of(&backfill->plan, execution->failed_step);
    bool is_about_server = reply->code == SERVER_ACCESS_DENIED ||
                           reply->code == SERVER_MEMORY_LIMIT ||
                           reply->code == SERVER_NOT_ENOUGH_SPACE;
    if (file && execution->failure && reply->failure == FAILURE_SERVER && !is_about_server)
        explain_failed_load(backfill, file);
    if (file && !file->listed)
        local_file_is_unchanged(operation->diags, file);
    if (file && !file->listed && file->format == FILE_PARQUET && reply->code == SERVER_MEMORY_LIMIT)
        diag_hint(execution->failure, "ClickHouse holds a Parquet file that is sent to it in "
                                      "memory; split the file, or load it by a URL");
    /* The server names a work table, which is another one each time. */
    if (reply->code == SERVER_ACCESS_DENIED && strstr(reply->message, "grant ALTER "))
        client_hint_grant(
            operation->client, execution->failure,
            sql_text(SQL_FORMAT(operation->diags->arena, "ALTER DELETE ON ?." OWN_PREFIX "*",
                                NAME(operation->config->database))));
    return execution->outcome;
}

static json_t *summary(const Operation *operation)
{
    return backfill_json(&((const Backfill *)operation)->plan);
}

int backfill_run(Backfill *backfill)
{
    static const OperationKind kind = {
        "backfill",           plan_reading,       .approve = approve,    .is_current = is_current,
        .conclude = conclude, .summary = summary, .plan_next = plan_next};
    backfill->operation.config = backfill->manifest->config;
    return operation_run(&backfill->operation, &kind);
}
