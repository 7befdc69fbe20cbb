/* sources.h: the sources behind the scope, and what a build has to do about the managed ones. */
#pragma once

#include "plan/plan.h"

/* Fills `plan->sources`, and reports what rules a source out. */
void source_plans_find(Plan *plan, Diags *diags);

/* Decides which sources land their backlog before any model is attached. */
void source_plans_choose_landing_first(Plan *plan);

/* Adds a managed source whose consumer is to be made anew, whether or not it has drifted. */
SourcePlan *source_plan_for_renewal(Plan *plan, Diags *diags, const Source *source);

/* The names of the settings under its `storage` that the live landing table does not have so. */
Strings source_landing_drift(Arena *arena, const Source *source, const Relation *live);
