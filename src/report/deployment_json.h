/* deployment_json.h: deployments, and the commands that change them, for programs. */
#pragma once

#include "plan/deployments/janitor.h"
#include "plan/deployments/rebinding.h"
#include "plan/deployments/reconcile.h"

/* What `deployment list` and `deployment show` print. */
json_t *inventory_json(const Inventory *inventory);

json_t *deployment_json(const Inventory *inventory, const Deployment *deployment);

/* What `doctor` prints. */
json_t *inventory_doctor_json(const Inventory *inventory);

/* What `deployment promote` and `deployment rollback` print. */
json_t *rebinding_json(const Inventory *inventory, const Rebinding *rebinding);

/* What `stb janitor` prints, before or after. */
json_t *janitor_json(const Inventory *inventory, const JanitorPlan *janitor_plan, bool is_applied);

/* What `stb reconcile` prints, before or after. */
json_t *reconciliation_json(const Reconciliation *reconciliation, const char *database,
                            bool is_applied);

/* What `repair active-view` and `deployment discard` print. */
json_t *repair_json(const Rebinding *rebinding);
json_t *discard_json(const JanitorPlan *janitor_plan);
