/* split.h: attaching the journals and taking the snapshots, so that each row of a table that the
 * build reads is replayed from just one of the two. */
#pragma once

#include "plan/groups.h"

/* `roots` is as roots_in_join_order gives it. A source that is stuck stays paused. */
void add_split(Plan *plan, const Group *group, const PlanEntries *roots);
