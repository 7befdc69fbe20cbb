/* drop_checks.h: what depends on the relations that a workflow drops. */
#pragma once

#include "base/diag.h"
#include "plan/plan.h"
#include "warehouse/dependants.h"

/* "the dictionary 'crm.names'" */
const char *dependant_text(Arena *arena, const Dependant *dependant);

/* Reports each drop that the server would refuse, and returns false if there is one. */
bool drops_check(const Workflow *workflow, const Snapshot *snapshot, Diags *diags);

/* Warns of the dictionaries and tables that load from what the build drops all the same. */
void drops_warn(Plan *plan);
