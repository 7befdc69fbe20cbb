/* grants.h: a run that may drop a model but not make it again must not start. */
#pragma once

#include "clickhouse/client.h"
#include "workflow/workflow.h"

/* Reports and returns false if any node says that the user lacks a grant that a statement declares.
 * Where it does not say, the statements themselves will. */
bool grants_check(Client *client, Diags *diags, const Workflow *workflow, const char *database);
