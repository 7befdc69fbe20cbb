/* destroy.h: `stb destroy` and `stb reset-target`, as an operation. */
#pragma once

#include "operation/operation.h"
#include "plan/removal/destruction.h"

typedef struct {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;
    DestructionRequest request;
    /* Shows the plan, and has it accepted and its challenges typed. Reports and returns false to
     * stop before any change. */
    bool (*approve)(void *context, const Destruction *destruction);
    void *context;

    /* Set by destroy_run. */
    const Destruction *destruction; /* NULL if it was refused */
    int64_t planned_ms;
} Destroy;

/* Returns the exit code. */
int destroy_run(Destroy *destroy);
