/* early_drops.h: the leftovers that a build with --prune cannot leave for afterwards, since they
 * hang on what it replaces. They are views and dictionaries, so no row goes before the build is
 * done. */
#pragma once

#include "plan/plan.h"
#include "plan/removal/owned.h"

/* Sets the plan's `early_drops`. */
void early_drops_find(Plan *plan, const OwnedSet *leftovers);

/* Drops them, unless an earlier step does. */
void add_early_drops(Plan *plan);
