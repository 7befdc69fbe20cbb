#include "state/lock.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/platform.h"
#include "base/random.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "sql/quote.h"
#include "state/other_tools.h"

#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

enum { CLAIM_PATIENCE_MS = 5000, PROBE_TIMEOUT_MS = 5000, CONFIRM_TIMEOUT_MS = 30 * 1000 };

#define DEFINITION "(alive_at DateTime) ENGINE = Memory COMMENT ?"

const char *lock_machine_here(Arena *arena)
{
    return platform_machine_id(arena);
}

LockOwner lock_owner_here(Arena *arena, const char *run_id, const char *command)
{
    char host[256] = "unknown";
    gethostname(host, sizeof host - 1);
    const struct passwd *user = getpwuid(getuid());
    return (LockOwner){.run_id = run_id,
                       .command = command,
                       .user = text_copy(arena, user ? user->pw_name : "unknown"),
                       .host = text_copy(arena, host),
                       .pid = getpid(),
                       .machine = lock_machine_here(arena)};
}

bool lock_owner_is_here(Arena *arena, const LockOwner *owner)
{
    return text_equal(owner->machine, lock_machine_here(arena));
}

bool lock_owner_is_running(Arena *arena, const LockOwner *owner)
{
    return platform_process_is_running(arena, owner->pid);
}

const char *lock_query_prefix(Arena *arena, const char *run_id)
{
    return text_format(arena, "stb-%s", run_id);
}

const char *lock_clean_up_prefix(Arena *arena, const char *run_id)
{
    return text_format(arena, "stb-end-%s", run_id);
}

Reply lock_read_all(Client *client, Arena *arena, const char *database, LockStates *states)
{
    Reply reply = client_read(
        client, arena,
        SQL_FORMAT(arena,
                   "SELECT comment, toString(metadata_modification_time, 'UTC'), name"
                   " FROM system.tables WHERE database = ? AND name IN (?, ?) ORDER BY name DESC",
                   TEXT(database), TEXT(metadata_name(ONLY_OWN, LOCK_TABLE)),
                   TEXT(metadata_name(ONLY_SQLTIDE, LOCK_TABLE))));
    Rows rows = reply_checked_rows(arena, &reply, 3);
    *states = (LockStates){0};
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(
            arena, *states,
            (LockState){true, cells[2], lock_owner_from_json(arena, cells[0]), cells[0], cells[1]});
    }
    return reply;
}

Reply lock_read(Client *client, Arena *arena, const char *database, LockState *state)
{
    LockStates states;
    Reply reply = lock_read_all(client, arena, database, &states);
    *state = states.count > 0 ? states.items[0] : (LockState){0};
    return reply;
}

static Reply create_lock(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                         const LockOwner *owner)
{
    return client_execute(client, arena,
                          SQL_FORMAT(arena, "CREATE TABLE ?.? " DEFINITION, NAME(database),
                                     NAME(metadata_name(prefixes, LOCK_TABLE)),
                                     TEXT(lock_owner_to_json(arena, owner))));
}

/* Of two runs that take different tables at once, at least one sees the other's here. */
static Reply check_sole_holder(Client *client, Arena *arena, const char *database,
                               const char *run_id)
{
    LockStates states;
    Reply reply = lock_read_all(client, arena, database, &states);
    EACH(i, states) {
        if (!text_equal(states.items[i].owner.run_id, run_id))
            return (Reply){FAILURE_SERVER, SERVER_TABLE_EXISTS, "it is locked", .body = ""};
    }
    return reply;
}

Reply lock_claim(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                 const LockOwner *owner)
{
    Reply reply = create_lock(client, arena, database, prefixes, owner);
    if (reply.failure)
        return reply;
    if (prefixes.has_own && prefixes.has_sqltide)
        reply = create_lock(client, arena, database, ONLY_SQLTIDE, owner);
    if (!reply.failure)
        reply = check_sole_holder(client, arena, database, owner->run_id);
    if (reply.code == SERVER_TABLE_EXISTS)
        lock_release(client, arena, database, owner->run_id);
    return reply;
}

Reply lock_release(Client *client, Arena *arena, const char *database, const char *run_id)
{
    LockStates states;
    Reply reply = lock_read_all(client, arena, database, &states);
    for (size_t i = states.count; !reply.failure && i-- > 0;) {
        if (text_equal(states.items[i].owner.run_id, run_id))
            reply = client_execute(client, arena,
                                   SQL_FORMAT(arena, "DROP TABLE IF EXISTS ?.? SYNC",
                                              NAME(database), NAME(states.items[i].table)));
    }
    return reply;
}

/* SHOW CREATE takes a third of the time of a query of system.tables. */
static Reply confirm_table(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                           const char *run_id, bool *is_held)
{
    enum { NO_DEFINITION = 390 };
    Request request = {.sql = SQL_FORMAT(arena, "SHOW CREATE ?.?", NAME(database),
                                         NAME(metadata_name(prefixes, LOCK_TABLE))),
                       .query_id = text_format(arena, "stb-lock-%s", random_uuid(arena)),
                       .timeout_ms = CONFIRM_TIMEOUT_MS,
                       .is_read = true};
    Reply reply = client_send(client, arena, &request);
    *is_held = !reply.failure && strstr(reply.body, run_id) &&
               !strstr(reply.body, "\"" LOCK_REVOKED "\":");
    bool is_absent = reply.code == NO_DEFINITION || reply.code == SERVER_UNKNOWN_TABLE ||
                     reply.code == SERVER_UNKNOWN_DATABASE;
    return is_absent ? (Reply){.body = ""} : reply;
}

Reply lock_confirm(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                   const char *run_id, bool *is_held)
{
    Reply reply = confirm_table(client, arena, database, prefixes, run_id, is_held);
    if (*is_held && prefixes.has_own && prefixes.has_sqltide)
        reply = confirm_table(client, arena, database, ONLY_SQLTIDE, run_id, is_held);
    return reply;
}

/* REPLACE needs no more grants than a claim does, unlike ALTER. Where the database cannot replace
 * a table, the holder is stopped only by the release. */
LockOwner lock_revoke(Client *client, Arena *arena, const char *database, const LockOwner *owner)
{
    LockOwner revoked = *owner;
    revoked.is_revoked = true;
    LockStates states;
    lock_read_all(client, arena, database, &states);
    for (size_t i = 0; owner->run_id && i < states.count; i++) {
        if (text_equal(states.items[i].owner.run_id, owner->run_id))
            client_execute(client, arena,
                           SQL_FORMAT(arena, "REPLACE TABLE ?.? " DEFINITION, NAME(database),
                                      NAME(states.items[i].table),
                                      TEXT(lock_owner_to_json(arena, &revoked))));
    }
    return revoked;
}

const char *lock_describe(Arena *arena, const LockState *state)
{
    const LockOwner *owner = &state->owner;
    const char *tool = owner->run_id ? NULL : inherited_lock_tool(state->table, state->comment);
    if (tool)
        return text_format(arena, "%s, since %s UTC", tool, state->since);
    if (!owner->run_id)
        return text_format(arena, "another tool (%.200s), since %s UTC",
                           *state->comment ? state->comment : "it left no name", state->since);
    return text_format(arena, "'stb %s' of %s@%s (process %" PRId64 "), since %s UTC",
                       owner->command, owner->user, owner->host, owner->pid, state->since);
}

void lock_report_held(Diags *diags, const char *database, const LockState *state)
{
    Diag *diag = diag_error(diags, CODE_LOCKED, NOWHERE, "database '%s' is locked by %s", database,
                            lock_describe(diags->arena, state));
    diag_hint(diag, "wait for that run to end; if its machine is lost, run 'stb unlock'");
}

/* Such a node is what keeps a failed run's guardian from releasing the lock. */
static void note_silent_nodes(Client *client, Diags *diags)
{
    Diag *diag = diags->list.items[diags->list.count - 1];
    for (size_t i = 1; i < client_node_count(client); i++) {
        Request probe = {.sql = LITERAL("SELECT 1"), .timeout_ms = PROBE_TIMEOUT_MS};
        if (!client_send(client_node(client, i), diags->arena, &probe).failure)
            continue;
        diag_note(diag, NOWHERE, "%s does not answer, and the lock stays until it is cleaned up",
                  client_connection(client)->cluster->nodes.items[i].address);
        diag_hint(diag, "bring that node back; if the lock is still held then, run 'stb unlock'");
    }
}

bool lock_wait_until_free(Client *client, Diags *diags, const char *database)
{
    LockState state;
    Poll poll = poll_start(CLAIM_PATIENCE_MS);
    do {
        Reply reply = lock_read(client, diags->arena, database, &state);
        if (reply.failure) {
            client_report(client, diags, &reply,
                          text_format(diags->arena, "read database '%s'", database));
            return false;
        }
    } while (state.is_held && !interrupt_requested() && poll_again(&poll));
    if (state.is_held) {
        lock_report_held(diags, database, &state);
        note_silent_nodes(client, diags);
    }
    return !state.is_held;
}
