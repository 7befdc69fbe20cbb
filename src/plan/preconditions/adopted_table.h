/* adopted_table.h: whether a table that the user owns can serve as a source. */
#pragma once

#include "plan/plan.h"

void adopted_check(Plan *plan, Diags *diags, const Source *source);
