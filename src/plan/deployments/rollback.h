/* rollback.h: restoring the stable views of an earlier publication. */
#pragma once

#include "plan/deployments/rebinding.h"

/* `id` is NULL for --previous. */
Rebinding *plan_rollback(const Inventory *inventory, Diags *diags, const char *id);
