/* renames.h: `renamed_from`, and the project as it was before. */
#pragma once

#include "compile/manifest.h"

/* Reports each `renamed_from` whose name is still in use, or is claimed twice. */
void renames_check(Diags *diags, const Manifest *manifest);

/* The project as it is written, but under the names that the database still has. Refs and selectors
 * reach it by the new ones. It has no tests. Reports and returns NULL if the old names clash. */
const Manifest *manifest_before_renames(Diags *diags, const Manifest *manifest, Renames renames);
