/* retry.h: `stb dead-letters retry`, for the messages that sources could not decode. */
#pragma once

#include "compile/manifest.h"
#include "operation/operation.h"
#include "plan/retry.h"

typedef struct Retry Retry;

struct Retry {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    LIST(const Source *) sources; /* managed ones */
    /* Called only if something can land. Reports and returns false to stop. */
    bool (*approve)(void *context, const Retry *retry);
    void *context;

    /* Set by retry_run. */
    SortedLetterSets sets; /* those with letters */
    Workflow workflow;
};

/* Returns the exit code. */
int retry_run(Retry *retry);
