/* database_state.h: what is unusual about the database as a whole. */
#pragma once

#include "plan/plan.h"

/* Warns of a lock, of both tools' records, and of paused sources. */
void database_state_warn(Plan *plan);
