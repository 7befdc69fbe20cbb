/* moves.h: moving the parts of a backfill's copies to the live tables.
 *
 * The moves are the body of a swap, which recovery finishes if the run does not. */
#pragma once

#include "plan/backfill/backfill_plan.h"

/* Lands what the copies hold, and records the files. */
void add_moves(Workflow *workflow, const BackfillPlan *plan);
