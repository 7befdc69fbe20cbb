/* Running single steps. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "clickhouse/drain.h"
#include "execute/runner.h"
#include "server/state.h"
#include "sql/quote.h"
#include "state/heartbeat.h"

#include <string.h>

enum { HEARTBEAT_MS = 10 * 1000, PROGRESS_MS = 250, PROGRESS_TIMEOUT_MS = 2000 };

static bool fills_model(const Step *step)
{
    return step->kind == STEP_REPLAY || step->kind == STEP_COPY_HISTORY;
}

static bool is_query(const Step *step)
{
    return step->kind == STEP_TEST || step->kind == STEP_CAPTURE || step->kind == STEP_QUERY;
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
    /* A shard that is done is no longer listed, so only what is left to read can be told. */
    Progress *progress = &runner->progress;
    if (sum.total_rows > progress->total_rows)
        progress->total_rows = sum.total_rows;
    if (sum.total_rows > 0)
        progress->read_rows = progress->total_rows - (sum.total_rows - sum.read_rows);
}

static void keep_records(Runner *runner, bool is_busy)
{
    RunLog *run_log = runner->execution->run_log;
    if (runner->step->precedes_lock)
        return;
    Client *client = is_busy ? beside(runner) : runner->execution->client;
    if (is_busy)
        lock_watch_poll(runner, client);
    if (clock_ms() - runner->beat_ms >= HEARTBEAT_MS && !runner->lock_watch.is_lost) {
        Arena scratch = {0};
        runner->beat_ms = clock_ms();
        run_log_event(run_log, "run_heartbeat", NULL, json_object());
        heartbeat_send(client, &scratch, runner->database, runner->prefixes);
        arena_free(&scratch);
    }
    /* History can wait until the sources flow again, unless the server keeps us waiting anyway. */
    if (runner->paused_sources == 0 || (is_busy && clock_ms() - runner->started_ms > HEARTBEAT_MS))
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
    if (fills_model(runner->step) && observer->wants_row_counts)
        read_progress(runner, &scratch);
    arena_free(&scratch);
    runner->progress.elapsed_ms = clock_ms() - runner->started_ms;
    observer->waiting(observer->context, runner->step, &runner->progress);
}

static void raise_flag(Runner *runner, const char *flag)
{
    map_put(&runner->execution->flags, flag, flag);
}

static void warn(Runner *runner, const Step *step, const char *reason)
{
    if (!step->warning)
        return;
    Diag *diag =
        diag_warning(runner->diags, step->sql ? CODE_NOT_RECORDED : CODE_BROKER_SILENT, NOWHERE,
                     "could not %s: %s", step->doing, message_without_echo(runner->arena, reason));
    diag_note(diag, NOWHERE, "%s", step->warning);
}

static Request make_request(Runner *runner, const Step *step)
{
    Arena *arena = runner->arena;
    Request request = {.sql = step->secret_sql ? step->secret_sql : step->sql,
                       .query_id = runner->query_id,
                       .timeout_ms = step->is_long ? NO_TIMEOUT : 0,
                       .is_read = is_query(step),
                       .unlisted = runner->topology->unlisted,
                       .interruptible = step->is_long || step->kind == STEP_DRAIN};
    EACH(i, step->settings)
        PUSH(arena, request.settings, step->settings.items[i]);
    if (step->parameter && step->kind != STEP_CAPTURE)
        PUSH(arena, request.settings,
             (Setting){text_format(arena, "param_%s", step->parameter),
                       map_get(&runner->parameters, step->parameter)});
    /* Without a token of its own, a block that equals an earlier one may be dropped as a retry.
     * The token also tells the views of dead letters that these rows are not new. */
    if (fills_model(step) || step->kind == STEP_QUARANTINE)
        PUSH(arena, request.settings, (Setting){"insert_deduplication_token", runner->query_id});
    return request;
}

static Reply send_statement(Runner *runner, const Step *step)
{
    Request request = make_request(runner, step);
    Reply reply = runner_dispatch(runner, step, &request);
    if (!reply.failure && runner->progress.blocker) {
        runner->failure = diag_error(runner->diags, CODE_WAIT_TIMED_OUT, NOWHERE,
                                     "could not %s: %s has not ended after %d minutes", step->doing,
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
    if (result.step->sql) {
        PUSH(runner->arena, runner->execution->results, result);
        run_log_event(runner->execution->run_log, "statement_completed", result.step,
                      json_pack("{s:I, s:s, s:I, s:o, s:o}", "statementSequence",
                                (json_int_t)runner->execution->results.count, "intent",
                                step_intent(result.step), "elapsedMs",
                                (json_int_t)result.elapsed_ms, "writtenRows",
                                json_count(result.written_rows), "errorMessage",
                                json_text(result.error)));
    }
    if (observer->finished)
        observer->finished(observer->context, &result);
}

static void announce(Runner *runner, const Step *step)
{
    Execution *execution = runner->execution;
    size_t sequence = execution->results.count + 1;
    runner->query_id = client_next_query_id(execution->client, runner->arena);
    run_log_statement(execution->run_log, step, sequence);
    run_log_event(execution->run_log, "statement_started", step,
                  json_pack("{s:I, s:s, s:s}", "statementSequence", (json_int_t)sequence, "intent",
                            step_intent(step), "queryId", runner->query_id));
}

static void report_failure(Runner *runner, const Step *step, const Reply *reply)
{
    Execution *execution = runner->execution;
    execution->failed_step = step;
    execution->failed_reply = *reply;
    execution->failed_node = runner->failed_node;
    if (runner->failure || reply->failure == FAILURE_INTERRUPTED)
        return;
    if (!step->precedes_lock && lock_watch_explains_failure(runner, reply)) {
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
    if (step->kind == STEP_ATTEMPT && reply->failure == FAILURE_SERVER)
        runner->failure->hint = step->hint;
}

/* False if the answer ends the run. */
static bool take_answer(Runner *runner, const Step *step, const Reply *reply)
{
    Rows rows = reply_rows(runner->arena, reply);
    if (rows.count == 0)
        return true;
    const Strings *cells = &rows.items[0];
    if (step->kind == STEP_CAPTURE && step->parameter)
        map_put(&runner->parameters, step->parameter, cells->items[cells->count - 1]);
    if (text_integer(cells->items[0]) == 0)
        return true;
    if (step->raises)
        raise_flag(runner, step->raises);
    if (!step->refusal)
        return true;
    runner->execution->failed_step = step;
    runner->failure = diag_error(runner->diags, CODE_CONDITION_FAILED, NOWHERE, "could not %s: %s",
                                 step->doing, step->refusal);
    runner->failure->hint = step->hint;
    return false;
}

static bool is_tolerated(const Step *step, const Reply *reply)
{
    return step->kind == STEP_ATTEMPT && reply->failure == FAILURE_SERVER &&
           (!step->only_denial_passes || reply->code == SERVER_ACCESS_DENIED);
}

static bool run_statement(Runner *runner, const Step *step)
{
    runner->paused_sources += step->kind == STEP_PAUSE;
    runner->execution->has_changed_models |=
        !step->is_bookkeeping && step->phase != PHASE_PREPARATION &&
        step->phase != PHASE_PREFLIGHT && step->kind != STEP_DRAIN;
    Reply reply = send_statement(runner, step);
    runner->paused_sources -= step->kind == STEP_RESUME;

    report_result(
        runner,
        (StepResult){step, .written_rows = reply.failure ? -1 : reply.written_rows,
                     .returned_rows = is_query(step) && !reply.failure
                                          ? (int64_t)reply_rows(runner->arena, &reply).count
                                          : -1,
                     .error =
                         reply.failure ? message_without_echo(runner->arena, reply.message) : NULL,
                     .body = is_query(step) && !reply.failure ? reply.body : NULL});
    if (is_tolerated(step, &reply) && !runner->lock_watch.is_lost) {
        raise_flag(runner, step->raises);
        warn(runner, step, reply.message);
        if (reply.code == SERVER_ACCESS_DENIED && !step->warning)
            diag_warning(runner->diags, CODE_MISSING_GRANT, NOWHERE, "could not %s: %s",
                         step->doing, reply.message);
        return true;
    }
    if (reply.failure)
        report_failure(runner, step, &reply);
    return !reply.failure && (!is_query(step) || take_answer(runner, step, &reply));
}

static void run_broker_step(Runner *runner, const Step *step)
{
    const char *failure = runner_ask_broker(runner, step);
    if (failure) {
        raise_flag(runner, step->raises);
        warn(runner, step, failure);
    }
    report_result(runner,
                  (StepResult){step, .written_rows = -1, .returned_rows = -1, .error = failure});
}

static void repeat(Runner *runner, const Step *step, size_t *position)
{
    size_t *tries = map_get(&runner->tries, step->id);
    if (!tries)
        map_put(&runner->tries, step->id, tries = NEW(runner->arena, size_t));
    if (++*tries < step->tries)
        *position = step->back_to;
    else
        raise_flag(runner, step->raises);
}

static bool applies(const Execution *execution, const Step *step)
{
    return (!step->only_if || execution_flag(execution, step->only_if)) &&
           !(step->unless && execution_flag(execution, step->unless));
}

static void track_models(Runner *runner, const Strings *models, const Step *mark)
{
    EACH(i, *models)
        map_put(&runner->unfinished, models->items[i], mark);
}

static bool changes_something(const Step *step)
{
    return step->sql ? text_equal(step_intent(step), "mutation") : step->kind == STEP_REWIND;
}

static bool may_send(Runner *runner, const Step *step)
{
    bool is_change = changes_something(step) && !step->precedes_lock;
    if ((is_change || runner->lock_watch.is_lost) && !lock_watch_check(runner))
        return false;
    if (is_change && !step->is_bookkeeping)
        runner->lock_watch.last_change = step;
    return true;
}

/* History and events can block, so they come before the look at the lock. */
static bool run_step(Runner *runner, const Step *step, size_t *position)
{
    runner->step = step;
    keep_records(runner, false);
    if (step->sql)
        announce(runner, step);
    if (!may_send(runner, step))
        return false;
    runner->started_ms = runner->progress_ms = clock_ms();
    runner->progress = (Progress){0};
    if (step->lowers)
        map_put(&runner->execution->flags, step->lowers, NULL);
    if (step->sql)
        return run_statement(runner, step);
    if (step->kind == STEP_REPEAT)
        repeat(runner, step, position);
    else
        run_broker_step(runner, step);
    return true;
}

static bool run_with_fallbacks(Runner *runner, const Step *step, size_t *position)
{
    const Execution *execution = runner->execution;
    if (applies(execution, step) && !run_step(runner, step, position))
        return false;
    for (size_t i = 0; i < step->fallbacks.count && execution_flag(execution, step->raises); i++) {
        const Step *fallback = step->fallbacks.items[i];
        if (applies(execution, fallback) && !run_step(runner, fallback, position))
            return false;
    }
    return true;
}

bool runner_run(Runner *runner, size_t *position, bool until_lock)
{
    const Workflow *workflow = runner->execution->workflow;
    while (*position < workflow->steps.count) {
        const Step *step = workflow->steps.items[*position];
        if (until_lock && !step->precedes_lock)
            return true;
        if (interrupt_requested())
            return false;
        ++*position;
        track_models(runner, &step->finishes, NULL);
        if (!run_with_fallbacks(runner, step, position))
            return false;
        track_models(runner, &step->unfinishes, step);
    }
    return true;
}
