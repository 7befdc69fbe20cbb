/* runner.h: the executor's state while it runs. Private to this folder. */
#pragma once

#include "catalog/lock_owner.h"
#include "clickhouse/fanout.h"
#include "execute/executor.h"
#include "execute/finish_swap.h"
#include "workflow/chunks.h"

/* What the run knows of its lock. */
typedef struct {
    int64_t confirmed_ms; /* when the last look that found it was begun */
    int64_t watched_ms, shortest_trip_ms;
    size_t looks;
    bool is_lost;
    const Step *last_change; /* or NULL */
} LockWatch;

/* How far a fill has come. In each round, every node that has a chunk left is sent its next. */
typedef struct {
    Chunks *chunks; /* by node */
    size_t number, count;
    int64_t rows_before, rows; /* in the earlier rounds, and in this one */
    int64_t reported_ms;       /* when the last event was written, or 0 */
} ChunkRound;

typedef struct {
    Execution *execution;
    Arena *arena;
    Diags *diags;
    const char *database;
    const Topology *topology;
    Prefixes prefixes;
    LockOwner owner;
    LockWatch lock_watch;
    const char **server_names; /* by node: who has answered there */

    Client *beside; /* for heartbeats and progress while the main connection is busy */
    Map parameters;
    bool is_locked; /* it has come to the steps that need the lock */
    Strings paused_sources;
    FinishedSwap finished_swap; /* by recovery */
    bool is_handed_over;        /* recovery has failed, and the guardian goes on with it */
    int64_t beat_ms, progress_ms;

    /* The step under way. */
    const Step *step;
    const char *query_id;
    int64_t started_ms;
    Progress progress;
    ChunkRound *round;            /* while a fill is being sent in chunks */
    const NodeRequests *requests; /* while it is being sent */
    size_t failed_node;
    Diag *failure;
} Runner;

/* run_steps.c: false at the first failure, which is reported, or when interrupted. */
bool runner_run(Runner *runner, const Steps *steps);

/* Sends the statement once, under the query id of the moment. */
Reply runner_send(Runner *runner, const Statement *statement);

/* Keeps the heartbeat and the progress display going. To be called often during any wait,
 * with the Runner. */
void runner_tick(void *context);

/* lock_watch.c: to be called before each change. Reports and returns false if the lock is lost, or
 * cannot be read. */
bool lock_watch_check(Runner *runner);

/* After a step has failed: reports and returns true if the lock is lost. */
bool lock_watch_explains_failure(Runner *runner, const Reply *reply);

/* During a wait: looks once a second, and kills the run's statements if the lock is lost. */
void lock_watch_poll(Runner *runner, Client *beside);

/* Whether the run saw its lock too recently for `stb unlock` to have taken it. */
bool lock_watch_is_recent(const LockWatch *lock_watch);

/* dispatch.c: sends the request to each of the step's nodes at once. Returns the first failure, or
 * one reply for them all. */
Reply runner_dispatch(Runner *runner, const Statement *statement, const Request *request);

/* The name under which a parameter's value is kept for that node. */
const char *runner_value_name(const Runner *runner, const Parameter *parameter, size_t node);

/* Whether the step under way is for that node. */
bool runner_includes_node(const Runner *runner, const Statement *statement, size_t node);

/* Appends the settings that every step is sent with on such servers. */
void add_topology_settings(Arena *arena, const Topology *topology, Settings *settings);

/* broker_steps.c: returns NULL, or why the broker could not do what the step asks. */
const char *runner_ask_broker(Runner *runner, const BrokerStep *step);

/* run_chunks.c: sends a fill chunk by chunk. Returns the first failure, or one reply for all. */
Reply runner_send_chunks(Runner *runner, const FillStep *fill);

/* Sets the progress of such a fill, of whose running round `read_rows` have been read. */
void runner_note_chunk_progress(Runner *runner, int64_t read_rows);
