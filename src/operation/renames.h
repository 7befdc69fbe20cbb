/* renames.h: a build plans and runs under the names that the database has, and renames last. So the
 * plan that it shows is the one that runs, and a build that fails has renamed nothing. */
#pragma once

#include "compile/manifest.h"
#include "operation/operation.h"

/* The manifest to plan by: `manifest` itself, or one whose `renames` are pending. Reports and
 * returns NULL if they cannot be done. */
const Manifest *renames_prepare(Client *client, Diags *diags, const Manifest *manifest);

/* Carries those of such a manifest out, without asking. `operation` is as its caller has to set it.
 * Returns the exit code. */
int renames_run(const Operation *operation, const Manifest *before);
