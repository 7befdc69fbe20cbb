/* build.h: a build of one mode from end to end, and the planning half of it on its own. */
#pragma once

#include "execute/executor.h"
#include "plan/plan.h"
#include "quality/audit_run.h"
#include "state/letter_counts.h"

/* Takes a request with its start time as the user wrote it, checks it against the project, and
 * sets the mode of its first phase. Reports and returns false if it is refused. */
bool build_settle_request(Diags *diags, const Manifest *manifest, PlanRequest *request);

/* Whether the request, whose mode is then virtual, has a direct phase too. */
bool build_is_mixed(Arena *arena, const Manifest *manifest, const PlanRequest *request);

/* The words after `stb` that make this request, and the whole command as one text. */
Strings build_command_words(Arena *arena, const PlanRequest *request);
const char *build_command_text(Arena *arena, const PlanRequest *request);

/* Reads the warehouse, plans, and has the server analyse every model in scope. Changes nothing.
 * Reports and returns NULL if the plan is refused. `read` is optional and receives the
 * snapshot, even then. */
Plan *build_prepare(Client *client, Diags *diags, const Manifest *manifest,
                    const PlanRequest *request, const Catalog **read);

typedef struct {
    /* Set by the caller. */
    Client *client;
    Diags *diags;
    const Manifest *manifest;
    PlanRequest request;
    int64_t compile_ms;
    void (*on_event)(const char *line); /* optional */
    Observer observer;
    /* Shows the plan and passes the gates. Reports and returns false to stop before any change. */
    bool (*approve)(void *context, const Plan *plan);
    void *context;

    /* Set by build_run. */
    Plan *plan; /* NULL if it was refused */
    RunLog run_log;
    Execution execution;
    AuditRun audits; /* their verdicts do not change the execution's outcome */
    LetterCounts letters;
    int64_t elapsed_ms; /* without the time spent in `approve` */
} Build;

/* Returns the exit code. However it ends, the run is recorded if there is a database for that. */
int build_run(Build *build);

/* What `stb build --json` prints, once the execution has succeeded. */
json_t *build_result_json(const Build *build);
