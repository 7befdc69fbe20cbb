/* grants.h: a build that may drop a model but not make it again must not start. */
#pragma once

#include "clickhouse/client.h"
#include "plan/plan.h"

/* Reports and returns false if any node says that the user may not drop, create or fill the
 * plan's relations. Where it does not say, the statements themselves will. */
bool grants_check(Client *client, Diags *diags, const Plan *plan);
