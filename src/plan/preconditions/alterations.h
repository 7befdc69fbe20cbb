/* alterations.h: tables that somebody has altered since they were built. */
#pragma once

#include "plan/plan.h"

/* Warns of each among the models that the plan has compared. */
void alterations_warn(Plan *plan);
