/* boundaries.h: the steps between a handover's snapshot and its replays. */
#pragma once

#include "plan/plan.h"

/* Finds what history leaves out, how far it reaches and what its chunks are. Returns the condition
 * that a node has any. */
const Condition *add_boundaries(Plan *plan, Handover *handover);
