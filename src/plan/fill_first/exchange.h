/* exchange.h: the steps of a swap that put shadows in the place of live tables. */
#pragma once

#include "plan/groups.h"

/* For a swap that goes on where it was if it is resumed: before it, in its body, and after it. */
void add_exchanges_once_preparation(Plan *plan, const Group *group);
void add_exchanges_once(Plan *plan, const Group *group, const SwapStep *swap);
void add_exchanges_once_end(Plan *plan, const Group *group);

/* The parts of that, for a swap that starts over instead. The second leaves out the views of roots
 * that read a journal under an adopted table. */
void add_old_view_drops(Plan *plan, const Group *group);
void add_exchanges_and_views(Plan *plan, const Group *group);
