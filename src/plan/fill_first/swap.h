/* swap.h: making a group's shadows its live tables. */
#pragma once

#include "plan/groups.h"

/* `roots` is as roots_in_join_order gives it. */
void add_group_swap(Plan *plan, const Group *group, const PlanEntries *roots);
