/* Keeps what the server knows of the warehouse current. When it is away, the last reading stays. */
#include "base/address.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "monitor/status.h"
#include "server/documents.h"
#include "server/state.h"

enum {
    RENEW_EVERY_MS = 15 * 1000,
    PING_EVERY_MS = 5 * 1000,
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 30 * 1000,
};

/* On a cluster, that of every node, since any one of them may be the one that is away. */
static const char *address_of(Arena *arena, const Connection *connection)
{
    if (connection->embedded)
        return "embedded";
    if (!connection->cluster)
        return connection->host ? address_text(arena, connection->host, connection->port) : NULL;
    Strings addresses = {0};
    EACH(i, connection->cluster->nodes)
        PUSH(arena, addresses, connection->cluster->nodes.items[i].address);
    return strings_join(arena, &addresses, ", ");
}

static json_t *connection_json(const Revision *revision, Diags *diags, bool is_up)
{
    const char *address = address_of(diags->arena, &revision->connection);
    return JSON_OBJECT({"is_up", json_boolean(is_up)}, {"address", json_text(address)},
                       {"findings", is_up ? json_array() : findings_json(diags)});
}

/* Takes over `reading`, which is NULL after an error in `diags`. */
static void publish(Server *server, const Revision *revision, json_t *reading, Diags *diags)
{
    bool is_up = reading;
    server->is_warehouse_down = !is_up;
    latest_status_put_warehouse(server, reading, is_up ? NULL : diags_first_error(diags));
    document_cache_put(&server->cache, CACHED_CONNECTION, connection_json(revision, diags, is_up));
}

typedef struct {
    Server *server;
    const Revision *revision;
    int64_t started_ms;
} Watchdog;

/* A query of a reading may take minutes to time out. A ping beside it tells a server that is only
 * slow from one that hangs, so that the last status does not stand for all that time. */
static int64_t ping_during_reading(void *context)
{
    const Watchdog *watchdog = context;
    if (clock_ms() - watchdog->started_ms < PING_EVERY_MS)
        return PING_EVERY_MS;
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    JsonQueries queries = {revision_connect(watchdog->revision, &diags, false), .diags = &diags};
    if (!queries.client || !warehouse_answers(&queries))
        publish(watchdog->server, watchdog->revision, NULL, &diags);
    json_queries_close(&queries);
    arena_free(&arena);
    return PING_EVERY_MS;
}

static json_t *read_warehouse(Server *server, const Revision *revision, JsonQueries *queries)
{
    if (!queries->client || !warehouse_answers(queries))
        return NULL;
    /* Requests need not wait for the whole reading to learn that the warehouse is back. */
    server->is_warehouse_down = false;
    Watchdog watchdog = {server, revision, clock_ms()};
    Worker pinger;
    worker_prepare(&pinger, ping_during_reading, &watchdog);
    worker_start(&pinger);
    json_t *reading = warehouse_read(queries, revision->manifest, &server->repeats);
    worker_stop(&pinger);
    return reading;
}

static int64_t next_retry(Server *server, const Diags *diags)
{
    const Diag *error = diags_first_error(diags);
    if (server->reconnect_ms == 0 && error && !interrupt_requested())
        server_log(server, "No warehouse: %s", error->message);
    int64_t wait_ms = server->reconnect_ms ? 2 * server->reconnect_ms : FIRST_RETRY_MS;
    return server->reconnect_ms = wait_ms < LONGEST_RETRY_MS ? wait_ms : LONGEST_RETRY_MS;
}

static int64_t next_renewal(Server *server, int64_t elapsed_ms)
{
    if (server->reconnect_ms > 0)
        server_log(server, "The warehouse is back");
    server->reconnect_ms = 0;
    return status_rest_ms(elapsed_ms, RENEW_EVERY_MS);
}

int64_t watch_warehouse(void *context)
{
    Server *server = context;
    if (!server_is_watched(server))
        return RENEW_EVERY_MS;
    Revision *revision = server_revision(server);
    if (!revision && server->is_broken)
        latest_status_put_warehouse(server, NULL, NULL);
    if (!revision)
        return RENEW_EVERY_MS;
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    int64_t started_ms = clock_ms();
    bool starts_engine = atomic_exchange(&server->wants_engine, false);
    JsonQueries queries = {revision_connect(revision, &diags, starts_engine), .diags = &diags};
    json_t *reading = read_warehouse(server, revision, &queries);
    json_queries_close(&queries);
    bool is_up = reading;
    publish(server, revision, reading, &diags);
    int64_t rest_ms =
        is_up ? next_renewal(server, clock_ms() - started_ms) : next_retry(server, &diags);
    arena_free(&arena);
    revision_release(revision);
    return rest_ms;
}
