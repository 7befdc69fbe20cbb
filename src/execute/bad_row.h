/* bad_row.h: after a replay has failed on a row, finding out which. */
#pragma once

#include "execute/executor.h"
#include "plan/plan.h"

/* If that is how the execution failed, rewrites its finding to name the model, the column and the
 * value, as far as a few seconds of looking tell, and the remedies. Otherwise does nothing. */
void bad_row_explain(const Plan *plan, const Execution *execution);
