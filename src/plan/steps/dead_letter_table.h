/* dead_letter_table.h: the table that quarantined rows and unreadable messages share. */
#pragma once

#include "plan/plan.h"

/* Creates it, if a model or source in scope needs it and it is absent. */
void add_dead_letter_table(Plan *plan);

/* Moves the entries' bad rows there from the work table `from`, unless it has them already. */
void add_letters_transfer(Plan *plan, const PlanEntries *entries, const char *from);
