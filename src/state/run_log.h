/* run_log.h: what a run says about itself: events for whoever is listening, and history in the
 * warehouse. History is written in batches, and losing it changes nothing but a warning. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"
#include "state/check_result.h"
#include "workflow/step.h"

typedef enum { OUTCOME_SUCCEEDED, OUTCOME_FAILED, OUTCOME_CANCELLED } Outcome;

extern const char *const outcome_names[];
extern const char *const run_mode_names[]; /* by PipelineMode */

/* The outcome of a run that stopped, with an error in `diags`, before it changed anything. */
Outcome outcome_of_stop(const Diags *diags);

int outcome_exit_code(Outcome outcome);

typedef struct {
    Diags *diags;
    const Config *config;
    const char *command; /* "build" */
    const char *id;
    int64_t started_ms;

    /* Optional: gets each event as one line of JSON. */
    void (*on_event)(const char *line);

    const Catalog *catalog; /* optional: saves creating the tables that it shows to exist */
    const char *workflow_hash;
    const char *deployment_id; /* optional */

    size_t sequence;
    json_t *events, *statements, *results; /* rows not yet written */
    int64_t flushed_ms;
    Strings created, failed; /* tables, by metadata_stem */
    Prefixes prefixes;       /* asked for once, if there is no catalog */
    bool knows_prefixes;
    bool has_warned;
} RunLog;

/* Must be followed by run_log_close. */
RunLog run_log_open(Diags *diags, const Config *config, const char *command);

/* `step` may be NULL. Takes over the reference to `fields`. */
void run_log_event(RunLog *run_log, const char *kind, const Step *step, json_t *fields);

void run_log_statement(RunLog *run_log, const Statement *statement, size_t sequence);

/* Takes over the reference to the record's payload. */
void run_log_result(RunLog *run_log, const CheckResult *record);

/* Writes the waiting rows, unless it did so within the last second. */
void run_log_flush_if_due(RunLog *run_log, Client *client);

typedef struct {
    Outcome outcome;
    int exit_code;
    const char *error;        /* or NULL */
    const char *mode;         /* NULL if it did not get as far as a plan */
    const char *materialized; /* "applied", "failed", or NULL if nothing was touched */
    size_t model_count;
    json_t *summary; /* taken over; may be NULL */
} RunEnd;

/* Emits run_completed and writes what is left, with the run's own row. With a NULL `client`, as
 * when there is no database to write to, the history is dropped. */
void run_log_close(RunLog *run_log, Client *client, const RunEnd *ending);
