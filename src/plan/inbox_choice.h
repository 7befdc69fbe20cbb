/* inbox_choice.h: whether a source has an inbox (resource/inbox.h) in this run, or gets one at its
 * end. */
#pragma once

#include "plan/plan.h"

/* Sets `has_inbox` and `is_upgraded`, once the rest of its plan is settled. */
void inbox_choose(Plan *plan, SourcePlan *source_plan);
