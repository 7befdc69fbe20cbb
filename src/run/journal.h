/* journal.h: what a run says about itself: events for whoever is listening, and history in the
 * warehouse. History is written in batches, and losing it changes nothing but a warning. */
#pragma once

#include "plan/workflow.h"
#include "run/verdict.h"
#include "warehouse/client.h"
#include "warehouse/snapshot.h"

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

    const Snapshot *snapshot; /* optional: saves creating the tables that it shows to exist */
    const char *workflow_hash;
    const char *deployment_id; /* optional */

    size_t sequence;
    json_t *events, *statements, *results; /* rows not yet written */
    int64_t flushed_ms;
    Strings created, failed; /* tables, by metadata_stem */
    Prefixes prefixes;       /* asked for once, if there is no snapshot */
    bool knows_prefixes;
    bool has_warned;
} Journal;

/* Must be followed by journal_close. */
Journal journal_open(Diags *diags, const Config *config, const char *command);

/* `step` may be NULL. Takes over the reference to `fields`. */
void journal_event(Journal *journal, const char *kind, const Step *step, json_t *fields);

void journal_statement(Journal *journal, const Step *step, size_t sequence);

/* Takes over the reference to the record's payload. */
void journal_result(Journal *journal, const Record *record);

/* Writes the waiting rows, unless it did so within the last second. */
void journal_flush_if_due(Journal *journal, Client *client);

typedef struct {
    Outcome outcome;
    int exit_code;
    const char *error;        /* or NULL */
    const char *mode;         /* NULL if it did not get as far as a plan */
    const char *materialized; /* "applied", "failed", or NULL if nothing was touched */
    size_t model_count;
    json_t *summary; /* taken over; may be NULL */
} Ending;

/* Emits run_completed and writes what is left, with the run's own row. With a NULL `client`, as
 * when there is no database to write to, the history is dropped. */
void journal_close(Journal *journal, Client *client, const Ending *ending);
