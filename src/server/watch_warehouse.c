/* Keeps what the server knows of the warehouse current. When it is away, the last reading stays. */
#include "base/address.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "server/documents.h"
#include "server/state.h"
#include "state/read_catalog.h"

enum {
    RENEW_EVERY_MS = 15 * 1000,
    REST_PER_WORK = 4, /* so that a large warehouse is not kept busy by being looked at */
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 30 * 1000,
    GREETING_TIMEOUT_MS = 5000,
};

/* A short query first, since a server that hangs would hold up the real ones for minutes. */
static bool answers(PageQueries *queries)
{
    Request request = {LITERAL("SELECT 1"), .timeout_ms = GREETING_TIMEOUT_MS, .is_read = true,
                       .interruptible = true};
    queries->reply = client_send(queries->client, queries->diags->arena, &request);
    return !queries->reply.failure;
}

static bool renew(Server *server, PageQueries *queries, const Manifest *manifest)
{
    if (answers(queries)) {
        server->is_warehouse_down = false;
        const Catalog *catalog =
            catalog_read_for(queries->client, queries->diags, manifest, MODE_VIRTUAL);
        if (!catalog)
            return false;
        json_t *document = page_queries_keep(queries, warehouse_json(queries, manifest, catalog));
        if (!page_queries_is_lost(queries)) {
            document_cache_put(&server->cache, CACHED_WAREHOUSE, json_incref(document));
            return true;
        }
    }
    client_report(queries->client, queries->diags, &queries->reply, "read the warehouse");
    return false;
}

static json_t *connection_json(const Revision *revision, Diags *diags, bool is_up)
{
    const Connection *connection = &revision->connection;
    const char *address = connection->embedded ? "embedded"
                          : connection->host
                              ? address_text(diags->arena, connection->host, connection->port)
                              : NULL;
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
    Revision *revision = server_is_watched(server) ? server_revision(server) : NULL;
    if (!revision)
        return RENEW_EVERY_MS;
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    int64_t started_ms = clock_ms();
    bool starts_engine = atomic_exchange(&server->wants_engine, false);
    PageQueries queries = {revision_connect(revision, &diags, starts_engine), .diags = &diags};
    bool is_up = queries.client && renew(server, &queries, revision->manifest);
    server->is_warehouse_down = !is_up;
    document_cache_put(&server->cache, CACHED_CONNECTION, connection_json(revision, &diags, is_up));
    int64_t rest_ms =
        is_up ? next_renewal(server, clock_ms() - started_ms) : next_retry(server, &diags);
    page_queries_close(&queries);
    arena_free(&arena);
    revision_release(revision);
    return rest_ms;
}
