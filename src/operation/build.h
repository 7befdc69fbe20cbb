/* build.h: a build of one mode, as an operation. */
#pragma once

#include "operation/operation.h"
#include "plan/plan.h"
#include "quality/audit_run.h"
#include "state/letter_counts.h"

typedef struct {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    PlanRequest request;
    int64_t compile_ms;
    bool follows_staging; /* so `approved` can only be of its models; see mixed.c */
    /* Shows the plan and passes the gates. Reports and returns false to stop before any change. */
    bool (*approve)(void *context, const Plan *plan);
    void *context;

    /* Set by build_run. */
    Plan *plan;            /* NULL if it was refused */
    const Catalog *latest; /* the database as it was last read */
    AuditRun audits;       /* their verdicts do not change the execution's outcome */
    bool has_failed_ahead; /* they are those of the new tables, and stopped the swap */
    LetterCounts letters;
    int64_t approved_ms;
} Build;

/* Returns the exit code. */
int build_run(Build *build);

/* What `stb build --json` prints, once the execution has succeeded. */
json_t *build_result_json(const Build *build);
