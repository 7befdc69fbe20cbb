/* scope.h: the models that a plan rebuilds, and what they read outside that scope. */
#pragma once

#include "plan/changes/change.h"
#include "plan/plan.h"

/* A plan without a scope. */
Plan *plan_new(Arena *arena, const Cutover *cutover, const Manifest *manifest,
               const Catalog *catalog, const PlanRequest *request);

/* `model` is one of `plan->manifest`. */
PlanEntry *scope_add(Plan *plan, const Model *model, Reason reason, const Change *change);

/* For a model that is changed in place. Add them in the manifest's order. */
void scope_add_altered(Plan *plan, const Model *model, Reason reason, const Change *change);

/* Lists the entries, their prerequisites and their pipelines, once all have been added. */
void scope_close(Plan *plan, Diags *diags);

/* Whether a model's table is absent or half filled, and so of no use to a reader. */
bool scope_lacks(const Plan *plan, const Model *model);

/* What now has the name of the view that records the model's bad rows, or NULL. */
const Relation *dead_letters_live_view(const Plan *plan, const Model *model);
