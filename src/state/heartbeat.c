#include "state/heartbeat.h"

#include "base/text.h"
#include "sql/quote.h"
#include "state/other_tools.h"

enum { BEAT_TIMEOUT_MS = 5000 };

void heartbeat_send(Client *client, Arena *arena, const char *database, Prefixes prefixes)
{
    Request request = {.sql = SQL_FORMAT(arena, "INSERT INTO ?.? SELECT now()", NAME(database),
                                         NAME(metadata_name(prefixes, LOCK_TABLE))),
                       .timeout_ms = BEAT_TIMEOUT_MS};
    client_send(client, arena, &request);
}

typedef struct {
    Client *client;
    Arena *arena;
    const char *database;
    const LockState *lock;
    bool is_alive;
} HeartbeatSearch;

static Prefixes prefixes_of(const LockState *lock)
{
    return text_starts_with(lock->table, OWN_PREFIX) ? ONLY_OWN : ONLY_SQLTIDE;
}

static Sql silence_began(Arena *arena)
{
    return SQL_FORMAT(arena, "now() - ?", NUMBER(LOCK_SILENCE_SECONDS));
}

/* The claim counts as the first beat. `rest` follows FROM. */
static Reply look_for_beats(HeartbeatSearch *search, Client *client, Sql rest)
{
    Arena *arena = search->arena;
    Reply reply = client_read(
        client, arena,
        SQL_FORMAT(arena, "SELECT greatest(max(alive_at), toDateTime(?, 'UTC')) > ? FROM ?",
                   TEXT(search->lock->since), silence_began(arena), rest));
    search->is_alive |= !reply.failure && text_integer(reply_value(arena, &reply));
    return reply;
}

/* A replica that is down is being sent no beats. */
static Reply look_on_replicas(HeartbeatSearch *search, const char *cluster)
{
    return look_for_beats(
        search, search->client,
        SQL_FORMAT(search->arena,
                   "clusterAllReplicas(?, ?, ?) SETTINGS skip_unavailable_shards = 1",
                   TEXT(cluster), TEXT(search->database), TEXT(search->lock->table)));
}

/* The run's history has its beats too, in a table that replicas share. It is optional, though.
 * Returns whether it knows the run. */
static bool look_in_history(HeartbeatSearch *search)
{
    Arena *arena = search->arena;
    Reply reply = client_read(
        search->client, arena,
        SQL_FORMAT(arena,
                   "SELECT max(emitted_at) > ? AND countIf(event_kind = 'run_completed') = 0\n"
                   "FROM ?.? WHERE invocation_id = ? GROUP BY invocation_id",
                   silence_began(arena), NAME(search->database),
                   NAME(metadata_name(prefixes_of(search->lock), EVENTS_TABLE)),
                   TEXT(search->lock->owner.run_id)));
    const char *is_recent = reply.failure ? NULL : reply_value(arena, &reply);
    search->is_alive |= text_integer(is_recent) != 0;
    return is_recent != NULL;
}

static Reply look_everywhere(HeartbeatSearch *search)
{
    Arena *arena = search->arena;
    Sql table = SQL_FORMAT(arena, "?.?", NAME(search->database), NAME(search->lock->table));
    Reply here = look_for_beats(search, search->client, table);
    /* In a Replicated database, the holder may have listed another node first. */
    for (size_t i = 1; i < client_node_count(search->client); i++)
        look_for_beats(search, client_node(search->client, i), table);
    const char *unlisted = search->lock->owner.unlisted;
    if (here.failure || search->is_alive || !unlisted)
        return here;

    Reply there = look_on_replicas(search, unlisted);
    /* On Cloud that name may stand for the holder's service, while this is another. */
    if (!search->is_alive && !text_starts_with(unlisted, "all_groups."))
        look_on_replicas(search, text_format(arena, "all_groups.%s", unlisted));
    there.hint = "its heartbeats may be on another replica; run this as a user who can read "
                 "clusterAllReplicas, or add --force if you know that the run is gone";
    return look_in_history(search) ? here : there;
}

Reply heartbeat_judge(Client *client, Arena *arena, const char *database, const LockState *lock,
                      bool *is_alive)
{
    HeartbeatSearch search = {client, arena, database, .lock = lock};
    Reply reply = {.body = ""};
    if (!lock->owner.run_id)
        search.is_alive =
            inherited_lock_tool(lock->table, lock->comment) &&
            inherited_run_is_alive(client, arena, database, prefixes_of(lock), lock->since);
    else if (lock->owner.is_revoked)
        search.is_alive = false;
    else if (lock_owner_is_here(arena, &lock->owner))
        search.is_alive = lock_owner_is_running(arena, &lock->owner);
    else
        reply = look_everywhere(&search);
    *is_alive = search.is_alive;
    return search.is_alive ? (Reply){.body = ""} : reply;
}
