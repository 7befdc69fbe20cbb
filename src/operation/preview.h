/* preview.h: the planning half of a build, which changes nothing. */
#pragma once

#include "clickhouse/client.h"
#include "plan/plan.h"

/* Reads the warehouse, plans, and has the server analyse every model in scope. Changes nothing.
 * Reports and returns NULL if the plan is refused. `read` is optional and receives the
 * catalog, even then. */
Plan *preview_plan(Client *client, Diags *diags, const Manifest *manifest,
                   const PlanRequest *request, const Catalog **read);

/* The time, and six random hex digits. */
const char *deployment_id_new(Arena *arena, int64_t time_ms);
