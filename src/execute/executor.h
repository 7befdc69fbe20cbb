/* executor.h: the one place that runs a workflow. It takes the target lock, sends the steps in
 * order, stops at the first failure or at Ctrl-C, and leaves the database in order either way. */
#pragma once

#include "state/run_log.h"
#include "workflow/control.h"

typedef struct {
    const Step *step;
    int64_t elapsed_ms;
    int64_t written_rows, returned_rows; /* -1 if unknown */
    const char *error;                   /* or NULL */
    const char *body;                    /* of a query */
} StepResult;

typedef struct {
    int64_t elapsed_ms;
    int64_t read_rows, total_rows; /* 0 if unknown; of an upload, bytes */
    int64_t eta_ms;                /* the time to go; 0 if unknown */
    const char *blocker;           /* what a drain is waiting for, or NULL */
} Progress;

/* For showing a run to a person. Every function is optional. */
typedef struct {
    void (*waiting)(void *context, const Step *step, const Progress *progress);
    void (*finished)(void *context, const StepResult *result);
    void *context;
    bool wants_row_counts; /* they cost a query every time */
} Observer;

typedef struct {
    /* Set by the caller. */
    Client *client;
    RunLog *run_log; /* also supplies the findings, the database and the run's id */
    const Workflow *workflow;
    Observer observer;
    /* Called under the lock before any step; reports and returns false to stop. */
    bool (*still_valid)(void *context);
    void *context;
    /* Called after the last step, under the lock. It is to call `tick` often while it
     * waits, and reports and returns false if it fails. */
    bool (*audit)(void *context, void (*tick)(void *runner), void *runner);
    /* The same for a STEP_AUDIT. */
    bool (*audit_ahead)(void *context, void (*tick)(void *runner), void *runner);

    /* Optional. Called under the lock after the last step, for a run that has to look at what it
     * has done before it can plan the rest. If it sets `*next`, that becomes `workflow`, and it is
     * called again after that. Such steps get no preflight, and pause no source. */
    bool (*plan_next)(void *context, const Workflow **next);

    /* Set by execution_run. */
    Outcome outcome;
    LIST(StepResult) results; /* of the statements that were sent, in that order */
    const Step *failed_step;
    Reply failed_reply;
    size_t failed_node;
    Diag *failure; /* what was reported about that */
    bool has_run_all_steps;
    Control control;    /* what the steps have found out */
    Strings unfinished; /* the models that were dropped and not refilled */
    Strings swapped;    /* those whose new tables are live, even if the run has failed */
    bool has_changed_models;
} Execution;

void execution_run(Execution *execution);
