#include "execute/finish_swap.h"

#include "base/text.h"
#include "clickhouse/drain.h"
#include "workflow/control.h"
#include "workflow/summary.h"
#include "workflow/swap_record.h"

#include <string.h>

typedef struct {
    const SwapFinishing *finishing;
    const SwapStep *swap;
    Control control;
    Reply failure;
} SwapRun;

/* NULL if it is masked, and only the run and its guardian knew the secret. */
static Sql whole_sql(const LockOwner *owner, const Statement *statement)
{
    EACH(i, owner->recovery.secrets) {
        if (text_equal(owner->recovery.secrets.items[i].relation, statement->step.id))
            return owner->recovery.secrets.items[i].sql;
    }
    return statement->secret_sql ? NULL : statement->sql;
}

static Reply send_step(const SwapFinishing *finishing, const Statement *statement, Sql sql)
{
    Arena *arena = finishing->arena;
    Request request = {sql, .query_id = client_next_query_id(finishing->client, arena),
                       .is_read = statement_is_query(statement)};
    EACH(i, statement->settings)
        PUSH(arena, request.settings, statement->settings.items[i]);
    PUSH(arena, request.settings, (Setting){"param_" PARAMETER_RUN_ID, finishing->owner->run_id});
    if (statement->step.kind == STEP_FILL)
        PUSH(arena, request.settings,
             (Setting){"insert_deduplication_token",
                       text_format(arena, "stb-%s", request.query_id)});
    if (statement->step.kind != STEP_DRAIN)
        return client_send(finishing->client, arena, &request);
    const char *blocker = NULL;
    Reply reply = drain_run(finishing->client, arena, &request, &blocker);
    if (!reply.failure && blocker)
        reply = (Reply){FAILURE_TIMEOUT, .message = text_format(arena, "%s did not end", blocker)};
    return reply;
}

/* A replay or a view that the server refuses would be refused every time. The other tables must be
 * fed all the same, so the swap goes on, and its models stay unfinished. */
static bool goes_on_after(SwapRun *run, const Statement *statement, const Reply *reply)
{
    const AttemptStep *attempt = step_as(&statement->step, STEP_ATTEMPT);
    bool creates_view = statement->grants.privileges == MAY_CREATE_VIEW;
    if (reply->failure != FAILURE_SERVER ||
        !(attempt || creates_view || statement->step.kind == STEP_FILL))
        return false;
    if (!creates_view || reply->code != SERVER_TABLE_EXISTS)
        control_set(&run->control, attempt ? attempt->refused : run->swap->spoiled);
    return true;
}

/* Its number, or 0 for any other step. */
static int64_t barrier_of(const Step *step)
{
    static const char prefix[] = SWAP_BARRIER "_";
    return text_starts_with(step->id, prefix) ? text_integer(step->id + strlen(prefix)) : 0;
}

static bool has_barrier(const Workflow *workflow)
{
    LeafSteps leaves = workflow_leaves(workflow);
    EACH(i, leaves) {
        if (barrier_of(leaves.items[i].step) > 0)
            return true;
    }
    return false;
}

static bool perform(void *context, const Step *step)
{
    SwapRun *run = context;
    const SwapFinishing *finishing = run->finishing;
    if (finishing->barrier > 0 && barrier_of(step) >= finishing->barrier)
        return false;
    const Statement *statement = step_statement(step);
    Sql sql = whole_sql(finishing->owner, statement);
    if (!sql)
        control_set(&run->control, run->swap->spoiled);
    if (!sql || (statement->nodes == NODES_HOME && !finishing->is_home))
        return true;

    Reply reply = finishing->holds_lock(finishing->context)
                      ? send_step(finishing, statement, sql)
                      : (Reply){FAILURE_INTERRUPTED, .message = "the lock is out of reach"};
    const TestStep *test = step_as(step, STEP_TEST);
    if (test && !reply.failure)
        control_set_on_node(&run->control, test->holds, 0,
                            text_integer(reply_value(finishing->arena, &reply)) != 0);
    if (!reply.failure || goes_on_after(run, statement, &reply))
        return true;
    run->failure = reply;
    run->failure.message =
        text_format(finishing->arena, "step %s of the swap failed: %s", step->id, reply.message);
    return false;
}

Reply swap_is_recorded(Client *client, Arena *arena, const char *database, bool *is_recorded)
{
    Reply reply = client_read(
        client, arena,
        SQL_FORMAT(arena, "SELECT count() FROM system.tables WHERE database = ? AND name = ?",
                   TEXT(database), TEXT(SWAP_RECORD)));
    *is_recorded = !reply.failure && text_integer(reply_value(arena, &reply)) > 0;
    return reply;
}

Reply swap_finish(const SwapFinishing *finishing)
{
    Arena *arena = finishing->arena;
    Reply reply = client_read(
        finishing->client, arena,
        SQL_FORMAT(arena, "SELECT * FROM ?.?", NAME(finishing->database), NAME(SWAP_RECORD)));
    if (reply.failure)
        return reply.code == SERVER_UNKNOWN_TABLE ? (Reply){0} : reply;
    Workflow workflow = {.arena = arena};
    const char *record = reply_value(arena, &reply);
    const SwapStep *swap = record ? swap_record_read(&workflow, record) : NULL;
    if (!swap)
        return (Reply){FAILURE_FOREIGN, .message = "'" SWAP_RECORD "' holds a swap that only the "
                                                   "version of stb that began it can finish"};
    if (finishing->barrier > 0 && !has_barrier(&workflow))
        return (Reply){0};

    SwapRun run = {finishing, swap, .control = control_new(arena, &workflow, 1)};
    FinishedSwap *outcome = finishing->outcome;
    control_set(&run.control, swap->resumed);
    control_set(&run.control, outcome->is_spoiled ? swap->spoiled : NULL);
    control_run(&run.control, &swap->body, &(Performer){perform, .context = &run});
    *outcome = (FinishedSwap){swap->models, control_holds(&run.control, swap->spoiled)};
    return run.failure;
}

/* The first node's record stands for them all, so it goes last. */
Reply swap_abandon(Client *client, Arena *arena, const char *database, bool *has_begun)
{
    Reply reply = swap_is_recorded(client, arena, database, has_begun);
    Sql sql = SQL_FORMAT(arena, "DROP VIEW IF EXISTS ?.? SYNC", NAME(database), NAME(SWAP_RECORD));
    for (size_t node = client_node_count(client); *has_begun && !reply.failure && node-- > 0;)
        reply = client_execute(client_node(client, node), arena, sql);
    return reply;
}
