/* digest.h: a short text that stands for what a plan would do, so that a run can be held to a
 * preview that another process made. The time and the arrival of rows do not change it. Pure. */
#pragma once

#include "catalog/inventory.h"
#include "plan/deployments/rebinding.h"
#include "plan/plan.h"

enum { DIGEST_LENGTH = 32 };

/* Of the plan's steps, what they replace and the history that they lose, if the database is as in
 * `catalog`. `asked_id` is the deployment id that the user chose, or NULL. */
const char *digest_of_build(const Plan *plan, const Catalog *catalog, const char *asked_id);

/* Of its models alone. It stays the same if another run creates a source that the plan reads. */
const char *digest_of_models(const Plan *plan);

/* Of a workflow's steps; and if it has a `rebinding`, of what those views point at so far. */
const char *digest_of_maintenance(const Inventory *inventory, const Workflow *workflow,
                                  const Rebinding *rebinding);
