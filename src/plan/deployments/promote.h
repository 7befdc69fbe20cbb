/* promote.h: publishing a staged deployment. */
#pragma once

#include "catalog/inventory.h"
#include "plan/deployments/rebinding.h"

/* `id` is NULL for --latest. */
Rebinding *plan_promotion(const Inventory *inventory, Diags *diags, const char *id);
