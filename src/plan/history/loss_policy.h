/* loss_policy.h: what a plan does about the losses that loss.h has found: warn, or refuse. */
#pragma once

#include "plan/plan.h"

/* Adds a warning for each, and to a virtual build the steps that record them. */
void losses_report(Plan *plan);

/* The models with a loss that the project has not silenced. */
Strings losses_unaccepted(const Plan *plan);

/* For a plan of the same models that was made again, in place of another search. */
void losses_carry_over(const Plan *from, Plan *to);

/* Whether a build with such a loss is refused. The second reports that, and then returns false. */
bool losses_refuse_build(const Plan *plan);
bool losses_check(const Plan *plan, Diags *diags);
