/* owned_names.h: a build refuses to drop, replace or build on what is not the project's. */
#pragma once

#include "plan/plan.h"

/* Reports and returns false if a name that the plan uses is somebody else's. */
bool ownership_check(const Plan *plan, Diags *diags);
