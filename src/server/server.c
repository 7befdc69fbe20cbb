#include "server/server.h"

#include "base/clock.h"
#include "base/platform.h"
#include "base/random.h"
#include "server/state.h"

#include <curl/curl.h>

enum { WATCHED_FOR_MS = 2 * 60 * 1000 };

Revision *server_revision(Server *server)
{
    pthread_mutex_lock(&server->mutex);
    Revision *revision = server->revision ? revision_hold(server->revision) : NULL;
    pthread_mutex_unlock(&server->mutex);
    return revision;
}

void server_log(const Server *server, const char *form, ...)
{
    Arena scratch = {0};
    Buf line = {.arena = &scratch};
    va_list args;
    va_start(args, form);
    buf_vprintf(&line, form, args);
    va_end(args);
    server->options.log(buf_text(&line));
    arena_free(&scratch);
}

bool server_is_watched(const Server *server)
{
    return server->options.metrics_address || clock_ms() - server->seen_ms < WATCHED_FOR_MS;
}

void server_note_watcher(Server *server)
{
    bool was_watched = server_is_watched(server);
    if (!was_watched)
        server->watched_since_ms = clock_ms();
    server->seen_ms = clock_ms();
    if (!was_watched) {
        worker_wake(&server->workers[WORKER_WAREHOUSE]);
        worker_wake(&server->workers[WORKER_BROKERS]);
    }
}

const char *server_metrics_url(const Server *server)
{
    return server->metrics_url;
}

const char *server_url(const Server *server)
{
    return server->url;
}

static void prepare_process(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    /* With a heap for each thread, every one would keep the peak of its largest request. */
    platform_share_heap();
}

static void release(Server *server)
{
    watch_sensors_close(server);
    revision_release(server->revision);
    arena_free(&server->schedule.arena);
    json_decref(server->repeats.by_model);
    latest_status_close(&server->latest);
    document_cache_close(&server->cache);
}

Server *server_start(Diags *diags, const ServerOptions *options)
{
    static int64_t (*const rounds[WORKER_COUNT])(void *) = {
        watch_files, watch_warehouse, watch_brokers, watch_schedule, watch_types, watch_sensors};
    const char *root = config_find_root(diags, options->overrides.project_dir);
    if (!root)
        return NULL;
    prepare_process();
    Server *server = NEW(diags->arena, Server);
    server->options = *options;
    server->options.overrides.project_dir = root;
    server->token = random_hex(diags->arena, 24);
    server->watched_since_ms = server->seen_ms = clock_ms();
    server->wants_engine = server->wants_compile = true;
    server->schedule.tried.arena = &server->schedule.arena;
    pthread_mutex_init(&server->mutex, NULL);
    document_cache_open(&server->cache);
    latest_status_open(&server->latest);
    child_open(&server->child, server);
    watch_sensors_open(server);
    for (size_t i = 0; i < WORKER_COUNT; i++)
        worker_prepare(&server->workers[i], rounds[i], server);
    if (!http_metrics_start(server, diags) || !http_start(server, diags)) {
        http_metrics_stop(server);
        child_close(&server->child);
        release(server);
        return NULL;
    }
    for (size_t i = 0; i < WORKER_COUNT; i++)
        worker_start(&server->workers[i]);
    return server;
}

void server_stop(Server *server)
{
    http_stop(server);
    http_metrics_stop(server);
    child_close(&server->child);
    for (size_t i = 0; i < WORKER_COUNT; i++)
        worker_stop(&server->workers[i]);
    release(server);
}
