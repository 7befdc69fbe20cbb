#include "execute/recover.h"

#include "base/text.h"
#include "catalog/ledger.h"
#include "catalog/metadata.h"
#include "clickhouse/fanout.h"
#include "sql/quote.h"
#include "state/lock.h"
#include "state/records.h"
#include "workflow/drain_sql.h"
#include "workflow/recorders.h"
#include "workflow/swap_record.h"
#include "workflow/workflow.h"

typedef struct {
    Client *home;
    Client *client; /* of the node that is being put in order */
    Arena *arena;
    const char *database;
    const LockOwner *owner;
    Strings unfinished; /* the ids of the deployments that the run was building */
    bool lock_is_out_of_reach;
    bool *is_mid_swap; /* by node: it must stay as it is, until its swap can be finished */
    Reply failure;
} Recovery;

/* Keeps the first failure. */
static bool went_well(Recovery *recovery, Reply reply)
{
    if (reply.failure && !recovery->failure.failure) {
        recovery->failure = reply;
        recovery->failure.message = client_doing(recovery->client, recovery->arena, reply.message);
    }
    return !reply.failure;
}

/* Asked before every change, since whoever cleans up can be overtaken like any other run. A revoked
 * lock is for `stb unlock` alone: two that clean up at once would undo each other's steps. */
static bool holds_lock(Recovery *recovery)
{
    if (recovery->lock_is_out_of_reach)
        return true;
    LockStates locks;
    went_well(recovery, lock_read_all(recovery->home, recovery->arena, recovery->database, &locks));
    EACH(i, locks) {
        const LockOwner *holder = &locks.items[i].owner;
        if (text_equal(holder->run_id, recovery->owner->run_id))
            return !holder->is_revoked || recovery->owner->is_revoked;
    }
    return false;
}

/* A node that fails does not keep the others from being put in order. */
static bool on_each_node(Recovery *recovery, bool (*action)(Recovery *))
{
    bool ok = true;
    for (size_t i = 0; i < client_node_count(recovery->home); i++) {
        recovery->client = client_node(recovery->home, i);
        ok &= !(recovery->is_mid_swap && recovery->is_mid_swap[i]) && action(recovery);
    }
    recovery->client = recovery->home;
    return ok;
}

static bool kill_statements(Recovery *recovery, const char *prefix)
{
    Reply reply = client_kill(recovery->client, recovery->arena, prefix);
    /* Cloud may have passed a statement to any replica. Not every server can do this. */
    if (recovery->owner->unlisted)
        client_execute(recovery->client, recovery->arena,
                       SQL_FORMAT(recovery->arena,
                                  "KILL QUERY ON CLUSTER ? WHERE startsWith(query_id, ?) SYNC",
                                  TEXT(recovery->owner->unlisted), TEXT(prefix)));
    /* A user who may not kill must still get the lock back. What is left running writes to tables
     * that the next build drops, and that drop waits for it. */
    return reply.code == SERVER_ACCESS_DENIED || went_well(recovery, reply);
}

static bool stop_statements(Recovery *recovery)
{
    const LockOwner *owner = recovery->owner;
    if (!owner->run_id)
        return true;
    return kill_statements(recovery, lock_query_prefix(recovery->arena, owner->run_id)) &&
           (!owner->is_revoked ||
            kill_statements(recovery, lock_clean_up_prefix(recovery->arena, owner->run_id)));
}

static bool resume_each(Recovery *recovery, Sql statement, const Strings *tables)
{
    enum { NO_SUCH_TABLE_TO_ATTACH = 390 };
    bool ok = true;
    EACH(i, *tables) {
        if (!holds_lock(recovery))
            return false;
        Sql sql = SQL_FORMAT(recovery->arena, "? ?.?", statement, NAME(recovery->database),
                             NAME(tables->items[i]));
        Reply reply = client_execute(recovery->client, recovery->arena, sql);
        if (reply.code != NO_SUCH_TABLE_TO_ATTACH && reply.code != SERVER_UNKNOWN_TABLE &&
            reply.code != SERVER_UNKNOWN_DATABASE)
            ok &= went_well(recovery, reply);
    }
    return ok;
}

/* For a table that is not there, SYSTEM START asks for one more grant before it says so. */
static Strings existing(Recovery *recovery, const Strings *tables)
{
    Strings found = {0};
    EACH(i, *tables) {
        Reply reply = client_read(recovery->client, recovery->arena,
                                  SQL_FORMAT(recovery->arena, "EXISTS TABLE ?.?",
                                             NAME(recovery->database), NAME(tables->items[i])));
        if (reply.failure || !text_equal(reply_value(recovery->arena, &reply), "0"))
            PUSH(recovery->arena, found, tables->items[i]);
    }
    return found;
}

/* One source that cannot be resumed must not keep the others paused. */
static bool resume_sources(Recovery *recovery)
{
    bool are_attached = resume_each(recovery, LITERAL("ATTACH TABLE IF NOT EXISTS"),
                                    &recovery->owner->recovery.paused);
    Strings stopped = existing(recovery, &recovery->owner->recovery.stopped);
    return resume_each(recovery, LITERAL("SYSTEM START"), &stopped) && are_attached;
}

/* A refusal means that the run had not come that far, and its next plan says what is missing. */
static bool complete_replacements(Recovery *recovery)
{
    EACH(i, recovery->owner->recovery.completions) {
        Completion completion = recovery->owner->recovery.completions.items[i];
        if (existing(recovery, &(Strings){&completion.relation, .count = 1}).count > 0)
            continue;
        if (!holds_lock(recovery))
            return false;
        Reply reply = client_execute(recovery->client, recovery->arena, completion.sql);
        if (reply.failure != FAILURE_SERVER && !went_well(recovery, reply))
            return false;
    }
    return true;
}

static Settings drop_settings_for(Arena *arena, const Rows *objects)
{
    Settings settings = work_drop_settings;
    EACH(i, *objects) {
        if (text_equal(objects->items[i].items[1], "Dictionary") &&
            settings.count == work_drop_settings.count)
            PUSH(arena, settings, despite_dictionaries);
    }
    return settings;
}

static bool drop_work(Recovery *recovery, const Rows *objects, bool views)
{
    Settings settings = drop_settings_for(recovery->arena, objects);
    EACH(i, *objects) {
        const char **cells = objects->items[i].items;
        if (text_equal(cells[1], "MaterializedView") != views)
            continue;
        Sql name = SQL_FORMAT(recovery->arena, "?.?", NAME(recovery->database), NAME(cells[0]));
        Request request = {drop_sql(recovery->arena, name, text_equal(cells[1], "Dictionary")),
                           .settings = settings};
        if (!holds_lock(recovery))
            return false;
        Reply reply = client_send(recovery->client, recovery->arena, &request);
        /* A table that the user may not drop feeds nothing, and must not keep the lock held. */
        if (reply.code != SERVER_TOO_LARGE_TO_DROP && !went_well(recovery, reply))
            return false;
    }
    return true;
}

/* Dropping a journal or the table of a witness would fail the inserts that still run through it,
 * and the lock must outlast an insert of retried messages. */
static bool drain_recorders(Recovery *recovery, const Rows *objects)
{
    bool is_written_to = false;
    EACH(i, *objects) {
        const char *name = objects->items[i].items[0];
        is_written_to |= text_starts_with(name, WORK_PREFIX WITNESS_PURPOSE "_") ||
                         text_starts_with(name, WORK_PREFIX JOURNAL_PURPOSE "_") ||
                         text_equal(name, RETRY_TABLE);
    }
    if (!is_written_to)
        return true;
    const char *blocker = NULL;
    const LockOwner *owner = recovery->owner;
    Request request = {.sql =
                           drain_sql(recovery->arena, &owner->recovery.consumers, owner->unlisted)};
    /* A Replicated database drops a table on all its nodes at once. */
    Reply reply = fanout_drain(recovery->client, recovery->arena, &request, &blocker);
    if (!reply.failure && blocker) {
        reply.failure = FAILURE_SERVER;
        reply.message = text_format(recovery->arena, "%s did not end", blocker);
    }
    return went_well(recovery, reply);
}

static Reply list_work_objects(Client *client, Arena *arena, const char *database)
{
    return client_read(client, arena,
                       SQL_FORMAT(arena,
                                  "SELECT name, engine FROM system.tables"
                                  " WHERE database = ? AND startsWith(name, ?)"
                                  " ORDER BY engine NOT IN ('View', 'Distributed')",
                                  TEXT(database), TEXT(WORK_PREFIX)));
}

static bool remove_work_objects(Recovery *recovery)
{
    Reply reply = list_work_objects(recovery->client, recovery->arena, recovery->database);
    Rows objects = reply_rows(recovery->arena, &reply);
    return went_well(recovery, reply) && drop_work(recovery, &objects, true) &&
           drain_recorders(recovery, &objects) && drop_work(recovery, &objects, false);
}

static void find_unfinished_deployments(Recovery *recovery)
{
    Prefixes prefixes;
    if (!recovery->owner->run_id ||
        !went_well(recovery,
                   prefixes_read(recovery->home, recovery->arena, recovery->database, &prefixes)))
        return;
    Sql sql =
        SQL_FORMAT(recovery->arena,
                   "SELECT deployment_id FROM ?.? GROUP BY deployment_id\n"
                   "HAVING argMax((invocation_id, mark), marked_at) = (?, ?)",
                   NAME(recovery->database), NAME(metadata_name(prefixes, DEPLOYMENT_MARKS_TABLE)),
                   TEXT(recovery->owner->run_id), TEXT(MARK_BUILDING));
    Reply reply = client_read(recovery->home, recovery->arena, sql);
    if (reply.code == SERVER_UNKNOWN_TABLE || reply.code == SERVER_ACCESS_DENIED)
        return;
    Rows rows = reply_checked_rows(recovery->arena, &reply, 1);
    went_well(recovery, reply);
    EACH(i, rows)
        PUSH(recovery->arena, recovery->unfinished, rows.items[i].items[0]);
}

/* A half-built deployment is of no use, and a view of its that throws would stall the source. */
static bool detach_unfinished_deployments(Recovery *recovery)
{
    if (recovery->unfinished.count == 0)
        return true;
    Sql sql =
        SQL_FORMAT(recovery->arena,
                   "SELECT name, engine FROM system.tables WHERE database = ?\n"
                   "  AND arrayExists(id -> endsWith(name, concat('__', id)), [?])",
                   TEXT(recovery->database), sql_texts(recovery->arena, &recovery->unfinished));
    Reply reply = client_read(recovery->client, recovery->arena, sql);
    Rows objects = reply_rows(recovery->arena, &reply);
    return went_well(recovery, reply) && drop_work(recovery, &objects, true);
}

static bool still_holds_lock(void *recovery)
{
    return holds_lock(recovery);
}

static bool drop_swap_record(Recovery *recovery)
{
    Sql sql = SQL_FORMAT(recovery->arena, "DROP VIEW IF EXISTS ?.? SYNC", NAME(recovery->database),
                         NAME(SWAP_RECORD));
    return holds_lock(recovery) &&
           went_well(recovery, client_execute(recovery->client, recovery->arena, sql));
}

static Reply finish_on_node(Recovery *recovery, size_t node, FinishedSwap *outcome, int barrier)
{
    return swap_finish(&(SwapFinishing){client_node(recovery->home, node), recovery->arena,
                                        recovery->database, recovery->owner, node == 0,
                                        still_holds_lock, recovery, outcome, barrier});
}

/* A step that fails here is tried again when the swap is finished, and is reported then. */
static void bring_nodes_to_barriers(Recovery *recovery)
{
    size_t count = client_node_count(recovery->home);
    for (int barrier = 1; count > 1 && barrier <= SWAP_BARRIERS; barrier++) {
        for (size_t node = count; node-- > 0;)
            finish_on_node(recovery, node, &(FinishedSwap){0}, barrier);
    }
}

/* The first node comes last, since it records the models as finished. It keeps its record for as
 * long as another node needs it. */
static void finish_swap(Recovery *recovery, FinishedSwap *outcome)
{
    size_t count = client_node_count(recovery->home);
    bool has_begun, are_all_done = true;
    bool is_known = went_well(recovery, swap_is_recorded(recovery->home, recovery->arena,
                                                         recovery->database, &has_begun));
    recovery->is_mid_swap = NEW_ARRAY(recovery->arena, bool, count);
    if (has_begun)
        bring_nodes_to_barriers(recovery);
    for (size_t node = count; (has_begun || !is_known) && node-- > 0;) {
        recovery->client = client_node(recovery->home, node);
        outcome->is_spoiled |= is_known && !are_all_done;
        bool is_done = is_known &&
                       went_well(recovery, finish_on_node(recovery, node, outcome, 0)) &&
                       ((node == 0 && !are_all_done) || drop_swap_record(recovery));
        recovery->is_mid_swap[node] = !is_done;
        are_all_done &= is_done;
    }
    recovery->client = recovery->home;
}

Reply recover_run(Client *client, Arena *arena, const char *database, const LockOwner *owner,
                  FinishedSwap *swap)
{
    Recovery recovery = {client, client, arena, database, .owner = owner};
    /* A statement that was on its way when the run died may arrive after the first kill, so the
     * lock is read between two of them. */
    on_each_node(&recovery, stop_statements);
    if (!holds_lock(&recovery))
        return recovery.failure;
    on_each_node(&recovery, stop_statements);
    finish_swap(&recovery, swap);
    bool is_swap_settled = !recovery.failure.failure || swap->models.count == 0;
    find_unfinished_deployments(&recovery);
    on_each_node(&recovery, detach_unfinished_deployments);
    if (on_each_node(&recovery, resume_sources))
        on_each_node(&recovery, complete_replacements);
    if (is_swap_settled && on_each_node(&recovery, remove_work_objects) &&
        !recovery.failure.failure && holds_lock(&recovery))
        went_well(&recovery, lock_release(client, arena, database, owner->run_id));
    return recovery.failure;
}

void recover_statements(Client *client, Arena *arena, const LockOwner *owner)
{
    on_each_node(&(Recovery){client, client, arena, .owner = owner}, stop_statements);
}

bool recover_finds_work(Client *client, Arena *arena, const char *database)
{
    for (size_t i = 0; i < client_node_count(client); i++) {
        Reply reply = list_work_objects(client_node(client, i), arena, database);
        if (!reply.failure && reply.length > 0)
            return true;
    }
    return false;
}

void recover_sources(Client *client, Arena *arena, const char *database, const LockOwner *owner)
{
    Recovery recovery = {client,   client,         arena,
                         database, .owner = owner, .lock_is_out_of_reach = true};
    for (size_t i = 1; i < client_node_count(client); i++) {
        recovery.client = client_node(client, i);
        stop_statements(&recovery);
        bool is_mid_swap;
        if (!swap_is_recorded(recovery.client, arena, database, &is_mid_swap).failure &&
            !is_mid_swap)
            resume_sources(&recovery);
    }
}
