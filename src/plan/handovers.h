/* handovers.h: for each table that drives a root: whether it can be replayed, by which method, and
 * how exactly. */
#pragma once

#include "plan/plan.h"

/* Groups the roots by the table that they read, and picks each method. */
void handovers_choose(Plan *plan, Diags *diags);
