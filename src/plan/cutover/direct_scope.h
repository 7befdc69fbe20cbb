/* direct_scope.h: which models a direct build replaces. */
#pragma once

#include "plan/changes/change.h"
#include "plan/plan.h"

void direct_scope_choose(Plan *plan, Diags *diags);

/* How the model differs from its last direct build. */
const Change *direct_change_of(Plan *plan, const Model *model);

/* Whether --changed rebuilds it for that. What was altered by hand is no reason. */
bool direct_needs_build(const Change *change);
