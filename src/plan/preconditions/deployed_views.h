/* deployed_views.h: what the views of earlier deployments stand in the way of. */
#pragma once

#include "plan/plan.h"

void deployed_views_check(const Plan *plan, Diags *diags);

/* How to free a source whose consumer is stuck, or NULL. */
const char *source_plan_stuck_hint(const Plan *plan, const SourcePlan *source_plan);
