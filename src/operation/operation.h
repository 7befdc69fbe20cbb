/* operation.h: the one way in which a command changes a database: inspect, plan, check, approve,
 * check again under the lock, execute, record. A command's own struct begins with an Operation. */
#pragma once

#include "execute/executor.h"

typedef struct {
    /* Set by the caller. */
    Client *client;
    Diags *diags;
    const Config *config;
    Observer observer;
    void (*on_event)(const char *line); /* optional */
    const char *approved;               /* optional: the digest of a preview, which it must match */

    /* Set by the command itself, as are the run log's catalog and deployment. */
    PipelineMode mode;
    size_t model_count;

    /* Set by operation_run. */
    const struct OperationKind *kind;
    RunLog run_log;
    Execution execution; /* its workflow is NULL unless it was started */
    int64_t planning_ms;
    int64_t elapsed_ms; /* without the wait for approval */
} Operation;

/* In the order in which they are called. Each that returns NULL or false has reported why. */
typedef struct OperationKind {
    const char *command;
    /* Reads the database and plans. */
    const Workflow *(*plan)(Operation *operation);
    /* Optional. Adds to the event `run_started`, even if the plan was refused. */
    void (*describe)(const Operation *operation, json_t *started);
    /* Optional. What the server must allow besides the workflow's settings and grants. */
    bool (*check)(Operation *operation);
    /* The last chance to stop before any change. */
    bool (*approve)(Operation *operation);
    /* Under the lock. The question may have been open for hours, and another run may have come. */
    bool (*is_current)(Operation *operation);
    /* Optional; see Execution. */
    bool (*audit)(Operation *operation, void (*tick)(void *runner), void *runner);
    /* Optional. After the execution, however it ended; returns the outcome of the whole. */
    Outcome (*conclude)(Operation *operation);
    /* For the history, once the execution has succeeded. */
    json_t *(*summary)(const Operation *operation);
    bool records_are_changes; /* for a build they are only bookkeeping */

    /* For a workflow that has a STEP_AUDIT; see Execution. */
    bool (*audit_ahead)(Operation *operation, void (*tick)(void *runner), void *runner);
    /* Optional; see Execution. */
    bool (*plan_next)(Operation *operation, const Workflow **next);
    /* For a command that takes `approved`: the digest (plan/digest.h) of what it would do to the
     * database as that was last read, by `plan` or by `is_current`. NULL if it would be refused. */
    const char *(*digest)(const Operation *operation);
} OperationKind;

/* Returns the exit code. However it ends, the run is recorded if there is a database for that. */
int operation_run(Operation *operation, const OperationKind *kind);

/* Reports and returns false if the two differ. */
bool operation_check_digest(const Operation *operation, const char *approved, const char *digest);

/* Whether all its steps have run. */
bool operation_succeeded(const Operation *operation);
