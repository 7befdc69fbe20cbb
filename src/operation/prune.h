/* prune.h: the phase of `stb build --prune` that follows the build, as an operation of its own. */
#pragma once

#include "operation/operation.h"
#include "plan/removal/prune.h"

typedef struct {
    /* Set by the caller. */
    Operation operation;
    const Manifest *manifest;

    const Removal *approved; /* by prune_prepare */
    const Removal *removal;  /* what is left of that after the build */
} Prune;

/* What a prune would drop after `last`, which is the plan of a build's last phase. Reports and
 * returns NULL if it is refused. */
const Removal *prune_preview(Client *client, Diags *diags, const Plan *last);

/* The same before a build, which must not start unless the user may prune too. */
bool prune_prepare(Prune *prune, const Plan *last);

/* Plans again, and drops nothing that was not in the preview. Returns the exit code. */
int prune_run(Prune *prune);
