#include "server/latest_status.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "monitor/status.h"
#include "server/state.h"

/* Less than the 10 s after which Prometheus gives a scrape up. */
enum { PATIENCE_MS = 8000 };

static json_t *unknown_status(void)
{
    Arena scratch = {0};
    json_t *status = status_json(&scratch, &(StatusFacts){0});
    arena_free(&scratch);
    return status;
}

void latest_status_open(LatestStatus *latest)
{
    *latest = (LatestStatus){0};
    pthread_mutex_init(&latest->mutex, NULL);
}

void latest_status_close(LatestStatus *latest)
{
    json_decref(latest->warehouse);
    json_decref(latest->brokers);
    json_decref(latest->status);
    arena_free(&latest->arena);
}

/* With the mutex held. */
static void judge(Server *server)
{
    LatestStatus *latest = &server->latest;
    Arena scratch = {0};
    Revision *revision = server_revision(server);
    json_decref(latest->status);
    latest->status = status_json(
        &scratch, &(StatusFacts){revision ? revision->manifest : NULL, NULL, latest->warehouse,
                                 latest->brokers, server->is_broken, latest->warehouse_error});
    document_cache_put(&server->cache, CACHED_STATUS, json_incref(latest->status));
    revision_release(revision);
    arena_free(&scratch);
}

static void replace(Server *server, json_t **reading, json_t *newer, CachedDocument kind)
{
    json_decref(*reading);
    *reading = newer;
    judge(server);
    if (newer)
        document_cache_put(&server->cache, kind, json_incref(newer));
}

void latest_status_put_warehouse(Server *server, json_t *warehouse, const Diag *error)
{
    LatestStatus *latest = &server->latest;
    pthread_mutex_lock(&latest->mutex);
    arena_free(&latest->arena);
    latest->warehouse_error = NULL;
    if (error) {
        Diag *copy = NEW(&latest->arena, Diag);
        *copy = (Diag){.message = text_copy(&latest->arena, error->message),
                       .hint = text_copy(&latest->arena, error->hint)};
        latest->warehouse_error = copy;
    }
    replace(server, &latest->warehouse, warehouse, CACHED_WAREHOUSE);
    latest->warehouse_ms = clock_ms();
    pthread_mutex_unlock(&latest->mutex);
}

static size_t count_unreachable(const json_t *brokers)
{
    size_t count = 0;
    const char *name;
    json_t *source;
    json_object_foreach(json_object_get(brokers, "sources"), name, source)
        count += !row_flag(source, "is_reachable");
    return count;
}

void latest_status_put_brokers(Server *server, json_t *brokers)
{
    LatestStatus *latest = &server->latest;
    pthread_mutex_lock(&latest->mutex);
    bool has_turned =
        latest->brokers && count_unreachable(latest->brokers) != count_unreachable(brokers);
    replace(server, &latest->brokers, brokers, CACHED_BROKERS);
    latest->brokers_ms = clock_ms();
    pthread_mutex_unlock(&latest->mutex);
    /* What ClickHouse said of its consumers before a broker went or came no longer holds. */
    if (has_turned)
        worker_wake(&server->workers[WORKER_WAREHOUSE]);
}

static json_t *copy_if_current(Server *server)
{
    LatestStatus *latest = &server->latest;
    pthread_mutex_lock(&latest->mutex);
    int64_t since_ms = server->watched_since_ms;
    json_t *copy = latest->warehouse_ms >= since_ms && latest->brokers_ms >= since_ms
                       ? json_deep_copy(latest->status)
                       : NULL;
    pthread_mutex_unlock(&latest->mutex);
    return copy;
}

json_t *latest_status_get(Server *server)
{
    server_note_watcher(server);
    json_t *status;
    for (Poll poll = poll_start(PATIENCE_MS); !(status = copy_if_current(server));) {
        if (interrupt_requested() || !poll_again(&poll))
            return unknown_status();
    }
    return status;
}
