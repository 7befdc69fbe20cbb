/* state.h: what the server's threads share. Private to this folder. */
#pragma once

#include "base/map.h"
#include "monitor/readings.h"
#include "operation/revision.h"
#include "quality/schedule.h"
#include "server/child.h"
#include "server/document_cache.h"
#include "server/latest_status.h"
#include "server/server.h"
#include "server/worker.h"

enum {
    WORKER_FILES,
    WORKER_WAREHOUSE,
    WORKER_BROKERS,
    WORKER_SCHEDULER,
    WORKER_TYPES,
    WORKER_SENSORS,
    WORKER_COUNT
};

struct Server {
    ServerOptions options; /* with the project's absolute root */
    const char *url;
    const char *token;       /* that a request must show to change anything */
    const char *metrics_url; /* NULL without --metrics-listen */
    struct MHD_Daemon *daemon, *metrics_daemon;
    LatestStatus latest;
    DocumentCache cache;
    Child child;
    Worker workers[WORKER_COUNT];

    pthread_mutex_t mutex; /* for `revision` */
    Revision *revision;    /* the last that compiled, or NULL */

    atomic_int_fast64_t seen_ms; /* when a page last asked for news, or a scraper for metrics */
    atomic_int_fast64_t watched_since_ms; /* and when that began, after nobody had */
    atomic_bool is_broken;                /* the files, as they are now, do not compile */
    atomic_bool is_warehouse_down;
    atomic_bool wants_engine;  /* the next look at the warehouse may start the embedded one */
    atomic_bool wants_compile; /* even if no file has changed */
    atomic_bool is_checking;   /* a test or an audit is running on request */

    /* Each belongs to one worker. */
    uint64_t files_signature;
    int64_t compile_count;
    int64_t reconnect_ms;
    RepeatsMemo repeats;
    struct {
        Arena arena;
        Map tried;
        ScheduleHealth health;
    } schedule;
    struct SensorWatch *sensors; /* shared with the handlers of the sensors' routes */
};

/* The last project that compiled, to be released; or NULL. */
Revision *server_revision(Server *server);

void server_log(const Server *server, const char *form, ...) PRINTF_LIKE(2, 3);

/* Whether a page has been open lately, or metrics are wanted. Otherwise nobody's warehouse or
 * broker is polled. */
bool server_is_watched(const Server *server);

/* Says that somebody is watching, and has the warehouse and the brokers read if nobody was. */
void server_note_watcher(Server *server);

/* The workers' rounds; the context is the server. */
int64_t watch_files(void *context);
int64_t watch_warehouse(void *context);
int64_t watch_brokers(void *context);
int64_t watch_schedule(void *context);
int64_t watch_types(void *context);
int64_t watch_sensors(void *context);

/* Before any thread starts, and after all have ended. */
void watch_sensors_open(Server *server);
void watch_sensors_close(Server *server);

/* http.c. Reports and returns false if the address is not loopback or cannot be had. */
bool http_start(Server *server, Diags *diags);
void http_stop(Server *server);

/* http_metrics.c: the same for --metrics-listen, if that is given. */
bool http_metrics_start(Server *server, Diags *diags);
void http_metrics_stop(Server *server);
