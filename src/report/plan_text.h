/* plan_text.h: a plan as a person reads it. */
#pragma once

#include "plan/plan.h"

/* To stdout. Without `verbose`, each model's diff is cut short. */
void plan_print(const Plan *plan, bool verbose);

/* The two plans of a mixed build. */
void plan_print_mixed(const Plan *virtual, const Plan *direct, bool verbose);

/* The plan's warnings as findings, for output modes that do not print the plan. */
void plan_warnings_to_diags(const Plan *plan, Diags *diags);
