/* prune.h: the removal of a project's leftovers, which follows a build. */
#pragma once

#include "plan/plan.h"
#include "plan/removal/removal.h"

/* `direct` is the direct build that is still to run before it, or NULL. Reports every reason to
 * refuse and returns NULL. */
Removal *plan_prune(Diags *diags, const Manifest *manifest, const Inventory *inventory,
                    const Plan *direct);
