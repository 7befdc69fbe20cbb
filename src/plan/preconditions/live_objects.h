/* live_objects.h: what else is in the warehouse: things that a rebuild would harm, or that would
 * stop it. */
#pragma once

#include "plan/plan.h"

/* Also finds the leftovers, and the models whose old views need a drain. */
void live_objects_check(Plan *plan, Diags *diags);
