/* drops.h: what depends on the relations that a workflow drops. */
#pragma once

#include "base/diag.h"
#include "plan/plan.h"

/* Reports each drop that the server would refuse, and returns false if there is one. */
bool drops_check(const Workflow *workflow, const Catalog *catalog, Diags *diags);

/* Warns of the dictionaries and tables that load from what the build drops all the same. */
void drops_warn(Plan *plan);
