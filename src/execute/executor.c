/* A run from the outside: the guardian, the lock, and what happens after a failure. */
#include "execute/executor.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/guardian.h"
#include "execute/recover.h"
#include "execute/runner.h"
#include "state/lock.h"
#include "workflow/summary.h"

enum { RECOVERY_PATIENCE_MS = 2000 };

static bool claim_lock(Runner *runner, const LockOwner *owner)
{
    Client *client = runner->execution->client;
    Reply reply = lock_claim(client, runner->arena, runner->database, runner->prefixes, owner);
    if (reply.code != SERVER_TABLE_EXISTS) {
        if (reply.failure)
            client_report(client, runner->diags, &reply,
                          text_format(runner->arena, "lock database '%s'", runner->database));
        return !reply.failure;
    }
    /* That run began after our plan was made, so waiting for it would not save the plan. */
    LockState lock;
    lock_read(client, runner->arena, runner->database, &lock);
    if (lock.is_held)
        lock_report_held(runner->diags, runner->database, &lock);
    else
        diag_hint(diag_error(runner->diags, CODE_LOCKED, NOWHERE,
                             "database '%s' was locked by another run a moment ago",
                             runner->database),
                  "run the command again");
    return false;
}

static bool recover(Runner *runner, const LockOwner *owner, bool is_sure_of_lock)
{
    Client *client = runner->execution->client;
    Reply reply;
    Poll poll = poll_start(RECOVERY_PATIENCE_MS);
    do
        reply = recover_run(client, runner->arena, runner->database, owner, &runner->finished_swap);
    while (reply.failure && poll_again(&poll));
    if (!reply.failure)
        return true;

    runner->is_handed_over = true;
    if (is_sure_of_lock)
        recover_sources(client, runner->arena, runner->database, owner);
    Diag *diag =
        diag_warning(runner->diags, CODE_CLEAN_UP_FAILED, NOWHERE, "could not clean up: %s",
                     message_without_echo(runner->arena, reply.message));
    diag_note(diag, NOWHERE,
              "the lock is still held%s; a background process keeps trying for two minutes",
              runner->paused_sources.count == 0 ? ""
              : client_node_count(client) > 1   ? " and a source may still be paused on that node"
                                                : " and a source is still paused");
    diag_hint(diag, "if the server is away for longer, run 'stb unlock' when it is back");
    return false;
}

/* Recovery may have finished a swap that the run did not. */
static void settle_models(Runner *runner)
{
    Execution *execution = runner->execution;
    const FinishedSwap *swap = &runner->finished_swap;
    execution->unfinished = control_unfinished(&execution->control);
    execution->swapped = execution->control.swapped;
    for (size_t i = 0; !runner->is_handed_over && i < swap->models.count; i++) {
        const char *model = swap->models.items[i];
        strings_remove(swap->is_spoiled ? &execution->swapped : &execution->unfinished, model);
        strings_add_once(runner->arena,
                         swap->is_spoiled ? &execution->unfinished : &execution->swapped, model);
        execution->has_changed_models = true;
    }
}

static void describe_what_is_left(Runner *runner, Diag *diag)
{
    Execution *execution = runner->execution;
    const SwapStep *swap = execution->control.swap;
    settle_models(runner);
    if (!diag)
        return;
    if (execution->swapped.count > 0 && !execution->has_run_all_steps)
        diag_note(diag, NOWHERE, "swapped in all the same, complete and live: %s",
                  text_name_list(runner->arena, &execution->swapped));
    if (swap && swap->models.count > 0 && (runner->is_handed_over || runner->lock_watch.is_lost))
        diag_note(diag, NOWHERE, "the swap of %s may have begun; if so, the clean-up finishes it",
                  text_name_list(runner->arena, &swap->models));
    else if (execution->unfinished.count > 0)
        diag_note(diag, NOWHERE, "left unfinished%s: %s",
                  runner->lock_watch.is_lost ? " by this run" : ", so missing or with too few rows",
                  text_name_list(runner->arena, &execution->unfinished));
    else if (execution->workflow->aftermath && execution->results.count > 0)
        diag_note(diag, NOWHERE, "%s", execution->workflow->aftermath);
    else if (!execution->has_changed_models)
        diag_note(diag, NOWHERE, "no model was changed");
    if (!diag->hint)
        diag_hint(diag, "%srun 'stb %s' again",
                  execution->outcome == OUTCOME_FAILED ? "correct the cause, then " : "",
                  execution->run_log->command);
}

static bool run_audits(Runner *runner)
{
    static const Step auditing = {.id = "audit", .phase = PHASE_AUDIT, .doing = "run the audits"};
    Execution *execution = runner->execution;
    execution->has_run_all_steps = true;

    runner->step = &auditing;
    runner->started_ms = runner->progress_ms = clock_ms();
    runner->progress = (Progress){0};
    if (execution->audit(execution->context, runner_tick, runner))
        return true;
    runner->failure = runner->diags->list.items[runner->diags->list.count - 1];
    diag_hint(runner->failure, "the models are complete; 'stb audit' runs the audits alone");
    return false;
}

/* Nobody has cleaned up after a run whose lock was dropped by hand. It may do so itself, but only
 * under the lock. If another run has that, the claim fails and recovery changes nothing. */
static void reclaim_to_clean_up(Runner *runner)
{
    Client *client = runner->execution->client;
    LockState lock;
    if (lock_read(client, runner->arena, runner->database, &lock).failure || lock.is_held)
        return;
    if (runner->paused_sources.count > 0 ||
        recover_finds_work(client, runner->arena, runner->database))
        lock_claim(client, runner->arena, runner->database, runner->prefixes, &runner->owner);
}

/* False if the guardian has to go on with it. After a run that ended well there is nothing to
 * undo. */
static bool let_go(Runner *runner, bool ok)
{
    Client *client = runner->execution->client;
    const char *run_id = runner->owner.run_id;
    client_name_queries(client, lock_clean_up_prefix(runner->arena, run_id));
    if (ok && !lock_release(client, runner->arena, runner->database, run_id).failure)
        return true;
    if (runner->lock_watch.is_lost)
        reclaim_to_clean_up(runner);
    return recover(runner, &runner->owner, lock_watch_is_recent(&runner->lock_watch));
}

static bool run_workflows(Runner *runner)
{
    Execution *execution = runner->execution;
    while (runner_run(runner, &execution->workflow->steps)) {
        const Workflow *next = NULL;
        if (execution->plan_next && !execution->plan_next(execution->context, &next)) {
            runner->failure = runner->diags->list.items[runner->diags->list.count - 1];
            return false;
        }
        if (!next)
            return true;
        execution->workflow = next;
        execution->control = control_new(runner->arena, next, client_node_count(execution->client));
    }
    return false;
}

static bool run_guarded(Runner *runner)
{
    Execution *execution = runner->execution;
    LockOwner *owner = &runner->owner;
    *owner = lock_owner_here(runner->arena, execution->run_log->id, execution->run_log->command);
    owner->recovery = workflow_recovery(execution->workflow);
    runner->is_locked = true;
    owner->unlisted = runner->topology->unlisted;
    Process guardian;
    if (!guardian_start(&guardian, runner->diags, client_connection(execution->client),
                        runner->database, owner))
        return false;

    /* The last check is for the last step, which may have arrived after the lock was lost. */
    bool ok = claim_lock(runner, owner) && execution->still_valid(execution->context) &&
              run_workflows(runner) && lock_watch_check(runner) && run_audits(runner);
    if (let_go(runner, ok))
        guardian_dismiss(&guardian);
    else
        guardian_hand_over(&guardian);
    return ok;
}

void execution_run(Execution *execution)
{
    static const Topology one_server;
    RunLog *run_log = execution->run_log;
    Arena *arena = run_log->diags->arena;
    Runner runner = {.execution = execution,
                     .arena = arena,
                     .diags = run_log->diags,
                     .database = run_log->config->database,
                     .topology = run_log->catalog ? &run_log->catalog->topology : &one_server,
                     .prefixes = run_log->catalog ? run_log->catalog->prefixes : ONLY_OWN,
                     .server_names =
                         NEW_ARRAY(arena, const char *, client_node_count(execution->client)),
                     .parameters.arena = arena,

                     .beat_ms = clock_ms()};
    execution->control =
        control_new(arena, execution->workflow, client_node_count(execution->client));
    run_log->workflow_hash = workflow_hash(execution->workflow);
    map_put(&runner.parameters, PARAMETER_RUN_ID, run_log->id);
    client_name_queries(execution->client, lock_query_prefix(arena, run_log->id));

    bool ok = workflow_is_empty(execution->workflow) ||
              (runner_run(&runner, &execution->workflow->before_lock) && run_guarded(&runner));
    client_close(runner.beside);

    execution->outcome = ok                      ? OUTCOME_SUCCEEDED
                         : interrupt_requested() ? OUTCOME_CANCELLED
                                                 : OUTCOME_FAILED;
    if (execution->outcome == OUTCOME_CANCELLED && !runner.failure)
        runner.failure = diag_error(runner.diags, CODE_INTERRUPTED, NOWHERE,
                                    "the %s was interrupted", run_log->command);
    execution->failure = runner.failure;
    describe_what_is_left(&runner, runner.failure);
}
