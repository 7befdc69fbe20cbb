/* waves.h: when each table model is attached. */
#pragma once

#include "plan/plan.h"

/* Also decides which of them are roots. */
void waves_assign(Plan *plan);
