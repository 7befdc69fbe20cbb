/* moves.h: moving the parts of a backfill's copies to the live tables.
 *
 * A move leaves the copy without those parts, so it can be sent any number of times. The moves are
 * the body of a swap, which recovery finishes if the run does not. */
#pragma once

#include "plan/backfill/backfill_plan.h"

/* A move of nothing for each table. One that the server refuses would else be refused in mid-swap.
 */
void add_move_trials(Workflow *workflow, const BackfillPlan *plan);

/* Lands what the copies hold, and records the files. */
void add_moves(Workflow *workflow, const BackfillPlan *plan);
