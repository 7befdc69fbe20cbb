/* planner_with_data.h: making a plan that takes account of the data, and not only of the catalog.
 */
#pragma once

#include "plan/plan.h"
#include "plan/probe.h"

/* How the planner learns what no catalog says. */
typedef struct {
    /* Fills in the answers that it can get. */
    void (*answer)(void *context, Arena *arena, const Probes *probes);
    /* Whether messages wait in the topic of a source that is about to start. */
    bool (*has_backlog)(void *context, Arena *arena, const SourcePlan *source_plan);
    void *context;
} DataReader;

/* The planner of the request's mode. Pure. Reports and returns NULL if the plan is refused. */
Plan *plan_make(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                PlanRequest request);

/* The same, after a look for repeated rows, waiting messages and history that would be lost. Its
 * request holds what was found, so plan_make gives the same work again. Changes nothing. */
Plan *plan_with_data(const DataReader *data, Diags *diags, const Manifest *manifest,
                     const Catalog *catalog, PlanRequest request);
