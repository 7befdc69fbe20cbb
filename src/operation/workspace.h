/* workspace.h: from a project's folder to a Manifest. Any front end, the command line or a server,
 * starts here. */
#pragma once

#include "compile/manifest.h"

/* Loads the project, expands its macros and compiles it, in the arena of `diags`. Writes nothing.
 * Leaves every finding that is not silenced in `diags`, and returns NULL if one is an error. */
const Manifest *workspace_compile(Diags *diags, const Overrides *overrides);

/* The same for the project file and the local file alone. */
const Config *workspace_config(Diags *diags, const Overrides *overrides);
