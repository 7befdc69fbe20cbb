/* Keeps what the server knows of the warehouse current. When it is away, the last reading stays. */
#include "base/address.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "server/documents.h"
#include "server/state.h"

enum {
    RENEW_EVERY_MS = 15 * 1000,
    REST_PER_WORK = 4, /* so that a large warehouse is not kept busy by being looked at */
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 30 * 1000,
};

/* Requests need not wait for the whole reading to learn that the warehouse is back. */
static json_t *read_warehouse(Server *server, JsonQueries *queries, const Manifest *manifest)
{
    if (!warehouse_answers(queries))
        return NULL;
    server->is_warehouse_down = false;
    return warehouse_read(queries, manifest, &server->repeats);
}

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
    return elapsed_ms * REST_PER_WORK > RENEW_EVERY_MS ? elapsed_ms * REST_PER_WORK
                                                       : RENEW_EVERY_MS;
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
    json_t *reading = queries.client ? read_warehouse(server, &queries, revision->manifest) : NULL;
    json_queries_close(&queries);
    bool is_up = reading;
    server->is_warehouse_down = !is_up;
    latest_status_put_warehouse(server, reading, is_up ? NULL : diags_first_error(&diags));
    document_cache_put(&server->cache, CACHED_CONNECTION, connection_json(revision, &diags, is_up));
    int64_t rest_ms =
        is_up ? next_renewal(server, clock_ms() - started_ms) : next_retry(server, &diags);
    arena_free(&arena);
    revision_release(revision);
    return rest_ms;
}
