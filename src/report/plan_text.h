/* plan_text.h: a plan as a person reads it. */
#pragma once

#include "plan/plan.h"

typedef enum { PLAN_OPENING, PLAN_SECTION, PLAN_DIFFS, PLAN_WARNINGS, PLAN_TOTALS } PlanPartKind;

/* All but the opening start with an empty line, and then their title or the totals. */
typedef struct {
    PlanPartKind kind;
    const char *text;
} PlanPart;

typedef LIST(PlanPart) PlanParts;

/* The text, without colour, for another layout. `renames` are those that follow the plan. */
PlanParts plan_parts(Arena *arena, const Plan *plan, bool verbose, Renames renames);

/* To stdout. Without `verbose`, each model's diff is cut short. */
void plan_print(const Plan *plan, bool verbose);

/* The two plans of a mixed build. */
void plan_print_mixed(const Plan *virtual, const Plan *direct, bool verbose);

/* The plan's warnings as findings, for output modes that do not print the plan. */
void plan_warnings_to_diags(const Plan *plan, Diags *diags);
