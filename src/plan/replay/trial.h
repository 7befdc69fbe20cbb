/* trial.h: most work tables are made after the drops, so one like them is made and dropped before.
 */
#pragma once

#include "plan/plan.h"

void add_work_trials(Plan *plan);
