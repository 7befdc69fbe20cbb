/* sources.h: the sources behind the scope, and what a build has to do about the managed ones. */
#pragma once

#include "plan/plan.h"

/* Fills `plan->sources`, and reports what rules a source out. */
void source_plans_find(Plan *plan, Diags *diags);

/* Decides which sources land their backlog before any model is attached. */
void source_plans_choose_landing_first(Plan *plan);
