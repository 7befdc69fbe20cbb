/* fanout.h: statements for several nodes, sent at the same time. */
#pragma once

#include "clickhouse/client.h"

typedef struct {
    size_t node;
    Request request; /* with a query id, and without callbacks */
    Reply reply;     /* set by fanout_run */
} NodeRequest;

typedef struct {
    LIST(NodeRequest) list;
    bool are_drains;     /* sent with drain_run */
    bool fail_together;  /* a failure kills the statements that are still running */
    const char *blocker; /* of a drain, as drain_run sets it */

    /* Optional. Called about ten times a second, in the caller's thread. */
    void (*on_wait)(void *context);
    void *context;
} NodeRequests;

/* Returns when all have ended: the one that failed first, or NULL. One that may still be running
 * on its server counts before any that was refused. The replies live in `arena`. */
const NodeRequest *fanout_run(Client *client, Arena *arena, NodeRequests *requests);

/* Drains every node, and returns as drain_run does. */
Reply fanout_drain(Client *client, Arena *arena, const Request *request, const char **blocker);
