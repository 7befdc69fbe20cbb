/* audit_run.h: running audits against a warehouse. It takes no lock and changes no table. */
#pragma once

#include "state/run_log.h"

typedef LIST(const Audit *) AuditList;

typedef struct {
    const Audit *audit;
    Verdict verdict;
    int64_t failing_rows; /* 1 for VERDICT_ERROR */
    int64_t elapsed_ms;
    Strings sample_columns, sample_types;
    Rows sample_rows;
    const char *error;          /* for VERDICT_ERROR */
    Strings unbuilt;            /* the names of its models that are absent or half filled */
    const char *deferred_until; /* the end of its warm-up, in UTC, or NULL */
    Strings empty;              /* if it passed: the names of its models that have no rows */
    Strings drift;              /* see last_result_drift */
} AuditResult;

typedef enum {
    DEFER_WHEN_NOT_READY, /* a model is not built, or the warm-up is running */
    DEFER_WHEN_UNBUILT,
    DEFER_NEVER,
} Deferral;

typedef struct {
    /* Set by the caller. */
    Client *client;
    Diags *diags;
    const Manifest *manifest;
    AuditList audits;
    Deferral deferral;

    /* Optional: gets an event before and after each audit, and the results. Those are recorded
     * under `trigger`: "build", "manual", "scheduled" or "deployment". */
    RunLog *run_log;
    const char *trigger;
    const int64_t *slots_ms; /* of a scheduled run: one for each audit */
    Map past;                /* optional: from last_results_read, for the drift */

    /* Optional. The relation to read for a model; where it returns NULL, the model's own. */
    const char *(*relation_of)(const Model *model, void *context);
    /* Optional. Called about ten times a second while a query runs. */
    void (*on_wait)(void *context);
    void *context;

    /* Set by audits_run, in the order of `audits`. */
    LIST(AuditResult) results;
} AuditRun;

/* An audit whose query fails is a result like any other. If the server cannot be reached, or at
 * Ctrl-C, it reports that and returns false, with the results up to then. */
bool audits_run(AuditRun *run);

/* How many audits of a severity found rows or could not run. */
size_t audits_failures(const AuditRun *run, Severity severity);

/* The audits that read any, or only, models for which `chosen` is true, by Model.index. */
AuditList audits_reading_any(Arena *arena, const Manifest *manifest, const bool *chosen);
AuditList audits_reading_only(Arena *arena, const Manifest *manifest, const bool *chosen);
