/* Running single steps. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "clickhouse/drain.h"
#include "execute/runner.h"
#include "sql/quote.h"
#include "state/heartbeat.h"
#include "workflow/summary.h"

#include <string.h>

enum { HEARTBEAT_MS = 10 * 1000, PROGRESS_MS = 250, PROGRESS_TIMEOUT_MS = 2000 };

static bool fills_model(const Step *step)
{
    const FillStep *fill = step_as(step, STEP_FILL);
    return fill && fill->rows != ROWS_REJECTED;
}

static Client *beside(Runner *runner)
{
    if (!runner->beside)
        runner->beside = client_open_beside(runner->execution->client);
    return runner->beside;
}

/* Asked for on the side: progress headers would outgrow what clients and proxies accept. */
static void read_progress(Runner *runner, Arena *scratch)
{
    Request request = {
        .sql = SQL_FORMAT(
            scratch, "SELECT read_rows, total_rows_approx FROM system.processes WHERE query_id = ?",
            TEXT(runner->query_id)),
        .timeout_ms = PROGRESS_TIMEOUT_MS,
        .is_read = true};
    Progress sum = {0};
    EACH(i, runner->requests->list) {
        Client *client = client_node(beside(runner), runner->requests->list.items[i].node);
        Reply reply = client_send(client, scratch, &request);
        Rows rows = reply_checked_rows(scratch, &reply, 2);
        EACH(j, rows) {
            sum.read_rows += text_integer(rows.items[j].items[0]);
            sum.total_rows += text_integer(rows.items[j].items[1]);
        }
    }
    if (runner->round) {
        runner_note_chunk_progress(runner, sum.read_rows);
        return;
    }
    /* A shard that is done is no longer listed, so only what is left to read can be told. */
    Progress *progress = &runner->progress;
    if (sum.total_rows > progress->total_rows)
        progress->total_rows = sum.total_rows;
    if (sum.total_rows > 0)
        progress->read_rows = progress->total_rows - (sum.total_rows - sum.read_rows);
}

static const Upload *upload_of(const Step *step)
{
    const FillStep *fill = step_as(step, STEP_FILL);
    return fill ? fill->upload : NULL;
}

/* The client counts the bytes. Once all have gone, nothing tells how far the server is. */
static void note_upload_progress(Progress *progress, const Upload *upload)
{
    int64_t sent = progress->read_rows, left = upload->size - sent;
    progress->total_rows = left > 0 ? upload->size : 0;
    progress->eta_ms =
        sent > 0 ? (int64_t)((double)progress->elapsed_ms * (double)left / (double)sent) : 0;
}

static void keep_records(Runner *runner, bool is_busy)
{
    RunLog *run_log = runner->execution->run_log;
    if (!runner->is_locked)
        return;
    Client *client = is_busy ? beside(runner) : runner->execution->client;
    bool is_beat_due = clock_ms() - runner->beat_ms >= HEARTBEAT_MS;
    if (is_busy || is_beat_due)
        lock_watch_poll(runner, client);
    if (is_beat_due && !runner->lock_watch.is_lost) {
        Arena scratch = {0};
        runner->beat_ms = clock_ms();
        run_log_event(run_log, "run_heartbeat", NULL, json_object());
        heartbeat_send(client, &scratch, runner->database, runner->prefixes);
        arena_free(&scratch);
    }
    /* History can wait until the sources flow again, unless the server keeps us waiting anyway. */
    if (runner->paused_sources.count == 0 ||
        (is_busy && clock_ms() - runner->started_ms > HEARTBEAT_MS))
        run_log_flush_if_due(run_log, client);
}

void runner_tick(void *context)
{
    Runner *runner = context;
    keep_records(runner, true);
    const Observer *observer = &runner->execution->observer;
    if (!observer->waiting || clock_ms() - runner->progress_ms < PROGRESS_MS)
        return;
    runner->progress_ms = clock_ms();
    Arena scratch = {0};
    runner->progress.elapsed_ms = clock_ms() - runner->started_ms;
    if (upload_of(runner->step))
        note_upload_progress(&runner->progress, upload_of(runner->step));
    else if (fills_model(runner->step) && runner->requests && observer->wants_row_counts)
        read_progress(runner, &scratch);
    arena_free(&scratch);
    observer->waiting(observer->context, runner->step, &runner->progress);
}

static void warn(Runner *runner, const char *code, const char *reason, const char *consequence)
{
    if (consequence)
        diag_note(diag_warning(runner->diags, code, NOWHERE, "could not %s: %s",
                               runner->step->doing, message_without_echo(runner->arena, reason)),
                  NOWHERE, "%s", consequence);
}

static Request make_request(Runner *runner, const Statement *statement)
{
    Arena *arena = runner->arena;
    Request request = {.sql = statement_sent_sql(statement),
                       .query_id = runner->query_id,
                       .timeout_ms = statement->is_long ? NO_TIMEOUT : 0,
                       .is_read = statement_is_query(statement),
                       .unlisted = runner->topology->unlisted,
                       .interruptible = statement->is_long || statement->step.kind == STEP_DRAIN,
                       .upload = upload_of(&statement->step),
                       .uploaded = &runner->progress.read_rows};
    EACH(i, statement->settings)
        PUSH(arena, request.settings, statement->settings.items[i]);
    /* Without a token of its own, a block that equals an earlier one may be dropped as a retry.
     * The token also tells the views of dead letters that these rows are not new. */
    if (statement->step.kind == STEP_FILL)
        PUSH(arena, request.settings, (Setting){"insert_deduplication_token", runner->query_id});
    return request;
}

Reply runner_send(Runner *runner, const Statement *statement)
{
    Request request = make_request(runner, statement);
    Reply reply = runner_dispatch(runner, statement, &request);
    if (!reply.failure && runner->progress.blocker) {
        runner->failure =
            diag_error(runner->diags, CODE_WAIT_TIMED_OUT, NOWHERE,
                       "could not %s: %s has not ended after %d minutes", statement->step.doing,
                       runner->progress.blocker, DRAIN_TIMEOUT_MS / 60000);
        diag_hint(runner->failure, "let it end, or kill it, then run the command again");
        reply.failure = FAILURE_TIMEOUT;
        reply.message = runner->failure->message;
    }
    return reply;
}

static void report_result(Runner *runner, StepResult result)
{
    const Observer *observer = &runner->execution->observer;
    result.elapsed_ms = clock_ms() - runner->started_ms;
    const Statement *statement = step_statement(result.step);
    if (statement) {
        PUSH(runner->arena, runner->execution->results, result);
        run_log_event(runner->execution->run_log, "statement_completed", result.step,
                      JSON_OBJECT({"statementSequence",
                                   json_integer((json_int_t)runner->execution->results.count)},
                                  {"intent", json_text(statement_intent(statement))},
                                  {"elapsedMs", json_integer((json_int_t)result.elapsed_ms)},
                                  {"writtenRows", json_count(result.written_rows)},
                                  {"errorMessage", json_text(result.error)}));
    }
    if (observer->finished)
        observer->finished(observer->context, &result);
}

/* The query id ends in the step's, so that the server's logs show which step a statement is.
 * Recovery kills those that start with the run's. */
static void announce(Runner *runner, const Statement *statement)
{
    Execution *execution = runner->execution;
    size_t sequence = execution->results.count + 1;
    runner->query_id =
        text_format(runner->arena, "%s%s-%s", statement->must_finish ? "whole-" : "",
                    client_next_query_id(execution->client, runner->arena), statement->step.id);
    run_log_statement(execution->run_log, statement, sequence);
    run_log_event(execution->run_log, "statement_started", &statement->step,
                  JSON_OBJECT({"statementSequence", json_integer((json_int_t)sequence)},
                              {"intent", json_text(statement_intent(statement))},
                              {"queryId", json_text(runner->query_id)}));
}

static void report_failure(Runner *runner, const Step *step, const Reply *reply)
{
    Execution *execution = runner->execution;
    execution->failed_step = step;
    execution->failed_reply = *reply;
    execution->failed_node = runner->failed_node;
    if (runner->failure || reply->failure == FAILURE_INTERRUPTED)
        return;
    if (runner->is_locked && lock_watch_explains_failure(runner, reply)) {
        execution->failed_reply =
            (Reply){FAILURE_INTERRUPTED, .message = runner->failure->message, .body = ""};
        return;
    }
    size_t sent = execution->results.count, planned = workflow_statement_count(execution->workflow);
    Client *client = client_node(execution->client, runner->failed_node);
    runner->failure = client_report(client, runner->diags, reply,
                                    text_format(runner->arena, "%s (step %zu of %zu)",
                                                client_doing(client, runner->arena, step->doing),
                                                sent, planned > sent ? planned : sent));
    const AttemptStep *attempt = step_as(step, STEP_ATTEMPT);
    if (attempt && reply->failure == FAILURE_SERVER)
        runner->failure->hint = attempt->hint_unless_denied;
}

/* False if the answer ends the run. dispatch.c has taken what each node said for itself. */
static bool take_answer(Runner *runner, const Step *step, const Reply *reply)
{
    const CaptureStep *capture = step_as(step, STEP_CAPTURE);
    const AssertionStep *assertion = step_as(step, STEP_ASSERTION);
    Rows rows = capture || assertion ? reply_rows(runner->arena, reply) : (Rows){0};
    if (rows.count == 0)
        return true;
    const Strings *cells = &rows.items[0];
    if (capture && capture->ranges)
        map_put(&runner->parameters, capture->ranges->name, cells->items[cells->count - 1]);
    if (!assertion || text_integer(cells->items[0]) == 0)
        return true;
    runner->execution->failed_step = step;
    runner->failure = diag_error(runner->diags, CODE_CONDITION_FAILED, NOWHERE, "could not %s: %s",
                                 step->doing, assertion->refusal);
    runner->failure->hint = assertion->hint;
    return false;
}

/* Whether the run goes on after this failure. */
static bool tolerate(Runner *runner, const Step *step, const Reply *reply)
{
    const AttemptStep *attempt = step_as(step, STEP_ATTEMPT);
    bool is_denied = reply->code == SERVER_ACCESS_DENIED;
    if (!attempt || reply->failure != FAILURE_SERVER || runner->lock_watch.is_lost ||
        (attempt->hint_unless_denied && !is_denied))
        return false;
    /* A full disk is no reason to go on in another way, which may promise less. */
    if (reply->code == SERVER_NOT_ENOUGH_SPACE && !attempt->warning)
        return false;
    control_set(&runner->execution->control, attempt->refused);
    warn(runner, CODE_NOT_RECORDED, reply->message, attempt->warning);
    if (is_denied && !attempt->warning)
        diag_warning(runner->diags, CODE_MISSING_GRANT, NOWHERE, "could not %s: %s", step->doing,
                     reply->message);
    return true;
}

static bool changes_models(const Workflow *workflow, const Statement *statement)
{
    Phase phase = statement->step.phase;
    if (statement->is_bookkeeping || statement->step.kind == STEP_DRAIN)
        return false;
    return workflow->works_aside ? phase == PHASE_TEARDOWN || phase == PHASE_REALIZATION
                                 : phase != PHASE_PREPARATION && phase != PHASE_PREFLIGHT;
}

static bool run_statement(Runner *runner, const Statement *statement)
{
    const Step *step = &statement->step;
    const PauseStep *pause = step_as(step, STEP_PAUSE), *resume = step_as(step, STEP_RESUME);
    const FillStep *fill = step_as(step, STEP_FILL);
    if (pause)
        strings_add_once(runner->arena, &runner->paused_sources, pause->source);
    runner->execution->has_changed_models |= changes_models(runner->execution->workflow, statement);
    Reply reply =
        fill && fill->parts ? runner_send_chunks(runner, fill) : runner_send(runner, statement);
    if (resume)
        strings_remove(&runner->paused_sources, resume->source);

    bool has_answer = statement_is_query(statement) && !reply.failure;
    report_result(
        runner,
        (StepResult){
            step, .written_rows = reply.failure ? -1 : reply.written_rows,
            .returned_rows = has_answer ? (int64_t)reply_rows(runner->arena, &reply).count : -1,
            .error = reply.failure ? message_without_echo(runner->arena, reply.message) : NULL,
            .body = has_answer ? reply.body : NULL});
    if (!reply.failure)
        return take_answer(runner, step, &reply);
    if (tolerate(runner, step, &reply))
        return true;
    report_failure(runner, step, &reply);
    return false;
}

static void run_broker_step(Runner *runner, const BrokerStep *step)
{
    const char *failure = runner_ask_broker(runner, step);
    if (failure) {
        control_set(&runner->execution->control, step->failed);
        warn(runner, CODE_BROKER_SILENT, failure, step->warning);
    }
    report_result(runner, (StepResult){&step->step, .written_rows = -1, .returned_rows = -1,
                                       .error = failure});
}

static bool run_audit_step(Runner *runner, const Step *step)
{
    Execution *execution = runner->execution;
    if (execution->audit_ahead(execution->context, runner_tick, runner)) {
        report_result(runner, (StepResult){step, .written_rows = -1, .returned_rows = -1});
        return true;
    }
    execution->failed_step = step;
    runner->failure = runner->diags->list.items[runner->diags->list.count - 1];
    return false;
}

static bool may_send(Runner *runner, const Step *step)
{
    const Statement *statement = step_statement(step);
    const BrokerStep *broker = step_as(step, STEP_BROKER);
    bool is_change = runner->is_locked &&
                     (broker ? broker->task == BROKER_REWIND
                             : statement && text_equal(statement_intent(statement), "mutation"));
    if ((is_change || runner->lock_watch.is_lost) && !lock_watch_check(runner))
        return false;
    if (is_change && !(statement && statement->is_bookkeeping))
        runner->lock_watch.last_change = step;
    return true;
}

/* History and events can block, so they come before the look at the lock. */
static bool perform(void *context, const Step *step)
{
    Runner *runner = context;
    const Statement *statement = step_statement(step);
    runner->step = step;
    keep_records(runner, false);
    if (statement)
        announce(runner, statement);
    if (!may_send(runner, step))
        return false;
    runner->started_ms = runner->progress_ms = clock_ms();
    runner->progress = (Progress){0};
    if (statement)
        return run_statement(runner, statement);
    if (step->kind == STEP_AUDIT)
        return run_audit_step(runner, step);
    run_broker_step(runner, step_as(step, STEP_BROKER));
    return true;
}

static bool is_interrupted(void *context)
{
    (void)context;
    return interrupt_requested();
}

bool runner_run(Runner *runner, const Steps *steps)
{
    return control_run(&runner->execution->control, steps,
                       &(Performer){perform, is_interrupted, runner});
}
