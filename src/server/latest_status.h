/* latest_status.h: the server's latest readings of the warehouse and the brokers, and the status
 * that follows from them. Any thread may put and get. */
#pragma once

#include "server/server.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t mutex;
    json_t *warehouse, *brokers, *status; /* each may be NULL */
    int64_t warehouse_ms, brokers_ms;     /* when each was last put */
    Arena arena;
    const Diag *warehouse_error; /* in that arena, or NULL */
} LatestStatus;

void latest_status_open(LatestStatus *latest);
void latest_status_close(LatestStatus *latest);

/* Each takes over the reference, which may be NULL, and tells the pages. `error` is optional. */
void latest_status_put_warehouse(Server *server, json_t *warehouse, const Diag *error);
void latest_status_put_brokers(Server *server, json_t *brokers);

/* A new reference, for one who has no other way to tell its age. If nobody has been watching, it
 * waits a few seconds for new readings, and says that it cannot tell rather than give old ones. */
json_t *latest_status_get(Server *server);
