/* planning.h: making a plan that takes account of the data, and not only of the catalog. */
#pragma once

#include "plan/plan.h"
#include "warehouse/client.h"

/* The planner of the request's mode. Pure. Reports and returns NULL if the plan is refused. */
Plan *plan_make(Diags *diags, const Manifest *manifest, const Snapshot *snapshot,
                PlanRequest request);

/* The same, after a look for repeated rows, waiting messages and history that would be lost. Its
 * request holds what was found, so plan_make gives the same work again. Changes nothing. */
Plan *plan_with_data(Client *client, Diags *diags, const Manifest *manifest,
                     const Snapshot *snapshot, PlanRequest request);
