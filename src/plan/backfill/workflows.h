/* workflows.h: the workflows of a backfill, in the order in which they run. */
#pragma once

#include "plan/backfill/backfill_plan.h"

/* Reads the new files into the copies. Empty if there are none. */
Workflow backfill_reading(const BackfillPlan *plan);

/* If some of them have turned out to be known: starts over without those, under a new stamp. */
Workflow backfill_rereading(BackfillPlan *plan);

/* Lands what the copies hold, unless no file is new any more, and drops them. */
Workflow backfill_landing(const BackfillPlan *plan);
