/* mixed.h: a build whose selection has models of both modes. Each mode is a run of its own. */
#pragma once

#include "operation/build.h"

typedef struct {
    /* Set by the caller, but for their `approve`, `context` and mode. */
    Build virtual, direct;
    /* Shows both plans and passes the gates. Reports and returns false to stop before any change.
     */
    bool (*approve)(void *context, const Plan *virtual, const Plan *direct);
    /* Optional. Called between the two, if the virtual one went well. */
    void (*staged)(void *context);
    void *context;

    /* Set by mixed_run. */
    const Plan *approved; /* the direct plan as it was shown */
    bool is_staged;
} MixedBuild;

/* What a build of these plans must be given as `approved`. `direct` is NULL unless it is mixed. */
const char *mixed_digest(const Plan *first, const Plan *direct, const char *asked_id);

/* Returns the exit code. The direct run starts only after the virtual one has succeeded. */
int mixed_run(MixedBuild *mixed);
