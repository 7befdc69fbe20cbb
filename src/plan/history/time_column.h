/* time_column.h: how the column that a model keeps its history by is computed, in its own query and
 * in those above it that the plan rebuilds. The copy goes by the old values and the replay by the
 * new, so a split is exact only if each row of the input gets the same time from both. */
#pragma once

#include "plan/plan.h"

typedef struct {
    bool has_moved;     /* an expression that it comes from has been edited */
    bool reads_clock;   /* one of them depends on when it is computed */
    bool is_aggregated; /* or on which rows share a block */
} TimeColumn;

/* It follows names without regard to their scope, and so errs towards true. */
TimeColumn time_column_of(const Plan *plan, const PlanEntry *entry);
