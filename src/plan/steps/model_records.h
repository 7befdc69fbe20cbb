/* model_records.h: what a direct build records of each model. No model is dropped until a row says
 * that it is unfinished or, for a user who is denied that table, a marker (catalog/markers.h). */
#pragma once

#include "plan/plan.h"
#include "workflow/step.h"

/* Before the models are dropped, and once they are full again. */
void add_unfinished_marks(Plan *plan, const PlanEntries *entries);
void add_fingerprints(Plan *plan, const PlanEntries *entries);

/* What follows the table's name in the insert of either. */
Sql fingerprint_rows(const Plan *plan, const PlanEntries *entries, bool is_finished);

/* For after either: drops the markers that a user who was denied the table has left. */
void add_marker_drops(Plan *plan, Phase phase, const PlanEntries *entries);
