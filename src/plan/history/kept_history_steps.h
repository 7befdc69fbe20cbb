/* kept_history_steps.h: the steps for kept_history.h, in the order of a build that fills first.
 * Each does nothing for an entry that takes no part. */
#pragma once

#include "plan/plan.h"

/* Before the split, and in it: the clones of the live table. */
void add_history_clones(Plan *plan, const PlanEntry *entry);
void add_history_freezing(Plan *plan, const PlanEntry *entry);

/* Once the snapshots have been read: finds each model's time. */
void add_history_frontiers(Plan *plan);

/* The condition for the rows that are recomputed, and the parameter that it takes; or NULL. */
Sql kept_history_filter(const Plan *plan, const PlanEntry *entry);
const Parameter *kept_history_parameter(const Plan *plan, const PlanEntry *entry);

/* Into the shadow, from where the rows flow on like any others. */
void add_kept_history_copy(Plan *plan, const PlanEntry *entry);
void add_history_drops(Plan *plan);
