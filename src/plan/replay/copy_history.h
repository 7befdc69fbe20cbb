/* copy_history.h: a bounded replay in a virtual build, and the copy of older rows from the
 * published table. Both read one frontier, so they neither overlap nor leave a gap. */
#pragma once

#include "plan/plan.h"

/* Finds the frontier, and refuses a window that the input does not reach. */
void add_window(Plan *plan, const Handover *handover);

/* `model` is the root's own, or its shadow's. */
void add_history_copy(Plan *plan, Handover *handover, const Model *model);
