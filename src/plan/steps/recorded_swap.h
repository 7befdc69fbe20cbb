/* recorded_swap.h: steps that someone finishes if their run does not; see SwapStep. */
#pragma once

#include "plan/plan.h"

/* Fill its body under INSIDE, then seal it. */
SwapStep *add_swap(Plan *plan, const PlanEntries *entries);

/* Adds the steps that store the body and remove it again. */
void swap_seal(Workflow *workflow, const Catalog *catalog, SwapStep *swap);
