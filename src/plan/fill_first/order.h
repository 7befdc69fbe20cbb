/* order.h: the order in which models are filled beside the live ones, and then swapped in. */
#pragma once

#include "plan/plan.h"

void add_fill_first(Plan *plan);
