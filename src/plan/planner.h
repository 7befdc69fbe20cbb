/* planner.h: from a manifest, a catalog and a request to a plan. Equal inputs give equal bytes.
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

/* Reports every reason to refuse and returns NULL, or returns the plan. The request has passed
 * plan_check_request, and a virtual one has a deployment id. */
Plan *plan_make(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                PlanRequest request);

/* The same, after a look for repeated rows, waiting messages and history that would be lost. Its
 * request holds what was found, so plan_make gives the same work again. Changes nothing. */
Plan *plan_with_data(const DataReader *data, Diags *diags, const Manifest *manifest,
                     const Catalog *catalog, PlanRequest request);

/* Whether the model is live just as it is written, and so is each input: a landing table, or a
 * model in the scope. */
bool plan_model_is_as_built(const Plan *plan, const PlanEntry *entry);
