/* witnessed_swap.h: the swap of a group with an adopted table, whose writers cannot be paused. */
#pragma once

#include "plan/groups.h"

/* Before the swap, in its body, and after it. `roots` is as roots_in_join_order gives it. */
void add_witnessed_swap_preparation(Plan *plan, const Group *group);
void add_witnessed_swap(Plan *plan, const Group *group, const PlanEntries *roots,
                        const SwapStep *swap);
void add_witnessed_swap_end(Plan *plan, const Group *group);
