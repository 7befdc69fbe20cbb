/* letter_retry.h: `stb dead-letters retry`, for the messages that sources could not decode and the
 * rows that models have quarantined. */
#pragma once

#include "operation/operation.h"
#include "plan/letters/letter_selection.h"
#include "plan/letters/row_retry.h"
#include "plan/letters/source_retry.h"

typedef struct Retry Retry;

struct Retry {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    LetterChoice choice;
    /* Called only if there is something to do. Reports and returns false to stop. */
    bool (*approve)(void *context, const Retry *retry);
    void *context;

    /* Set by retry_run. */
    SortedLetterSets sets; /* those with letters */
    RowRetry rows;
    Workflow workflow, landing;
};

/* Returns the exit code. */
int retry_run(Retry *retry);
