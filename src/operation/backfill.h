/* backfill.h: `stb backfill`, which loads files into a source; see plan/backfill/backfill_plan.h.
 */
#pragma once

#include "compile/manifest.h"
#include "operation/operation.h"
#include "plan/backfill/backfill_plan.h"

typedef struct Backfill Backfill;

struct Backfill {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    BackfillRequest request;
    /* Called only if there is a file to read. Reports and returns false to stop. */
    bool (*approve)(void *context, const Backfill *backfill);
    /* The same once they have been read, if that has given warnings. */
    bool (*confirm)(void *context);
    void *context;

    /* Set by backfill_run. */
    BackfillPlan plan;
    Workflow workflow; /* the one that is running, or ran last */
    bool is_landing;   /* that is the last */
};

/* Returns the exit code. */
int backfill_run(Backfill *backfill);
