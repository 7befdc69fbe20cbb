/* staging_scope.h: which models a deployment holds, and how each is filled. */
#pragma once

#include "plan/plan.h"

/* Fills `plan->staging->candidates`. */
void staging_choose(Plan *plan, Diags *diags);
