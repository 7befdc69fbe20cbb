/* no_replay.h: which changes of query ALTER can apply from now on. */
#pragma once

#include "plan/plan.h"

/* Reports each of the plan's altered models for which it cannot. */
void no_replay_check(const Plan *plan, Diags *diags);

/* Whether the change adds a column to the table; and whether it removes one. */
bool change_adds_column(const Change *change);
bool change_removes_column(const Change *change);
