/* runner.h: the executor's state while it runs. Private to this folder. */
#pragma once

#include "run/executor.h"
#include "warehouse/errands.h"

typedef struct {
    Execution *execution;
    Arena *arena;
    Diags *diags;
    const char *database;
    const Topology *topology;
    Prefixes prefixes;
    const char **server_names; /* by node: who has answered there */

    Client *beside; /* for heartbeats and progress while the main connection is busy */
    Map parameters;
    Map tries, unfinished;
    size_t paused_sources;
    int64_t beat_ms, progress_ms;

    /* The step under way. */
    const Step *step;
    const char *query_id;
    int64_t started_ms;
    Progress progress;
    const Errands *errands; /* while it is being sent */
    size_t failed_node;
    Diag *failure;
} Runner;

/* steps.c: runs the steps from `*position` on, up to the end or, if `until_lock`, the first that
 * needs the lock. False at the first failure, which is reported, or when interrupted. */
bool runner_run(Runner *runner, size_t *position, bool until_lock);

/* Keeps the heartbeat and the progress display going. To be called often during any wait,
 * with the Runner. */
void runner_tick(void *context);

/* dispatch.c: sends the request to each of the step's nodes at once. Returns the first failure, or
 * one reply for them all. */
Reply runner_dispatch(Runner *runner, const Step *step, const Request *request);

/* broker_steps.c: returns NULL, or why the broker could not do what the step asks. */
const char *runner_ask_broker(Runner *runner, const Step *step);
