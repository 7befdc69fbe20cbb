/* attach_first.h: the order in which models are attached before they are filled. */
#pragma once

#include "plan/plan.h"

void add_attach_first(Plan *plan);
