/* fill.h: the inserts that fill a model's table with history. */
#pragma once

#include "plan/plan.h"
#include "workflow/step.h"

/* The insert `sql` for the model, from the table `from`. */
FillStep fill_step(Plan *plan, const Model *model, FilledRows rows, const char *from, Sql sql);

/* Reads the boundaries of the handover's snapshot. */
CaptureStep *add_capture(Plan *plan, const Handover *handover);

/* Replays a root from its handover, and records its bad rows if it quarantines. */
void add_replay(Plan *plan, const PlanEntry *root, const Condition *has_history);
