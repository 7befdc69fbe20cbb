/* dead_letter_table.h: the table that quarantined rows and unreadable messages share. */
#pragma once

#include "plan/plan.h"

/* Creates it, if a model or source in scope needs it and it is absent. */
void add_dead_letter_table(Plan *plan);
