/* deployed_views.h: what the views of earlier deployments stand in the way of. */
#pragma once

#include "plan/plan.h"

void deployed_views_check(const Plan *plan, Diags *diags);

/* Whether a Kafka table's error is that the brokers did not take a commit. */
bool consumer_cannot_commit(const Relation *table);

/* How to free a source whose consumer is stuck, or NULL. */
const char *source_plan_stuck_hint(const Plan *plan, const SourcePlan *source_plan);

/* The same where no build is planned. */
const char *source_stuck_hint(const Manifest *manifest, const Catalog *catalog,
                              const Source *source);

/* The model that a materialized view belongs to, in place or in any deployment; or NULL. */
const Model *model_of_view(Arena *arena, const Manifest *manifest, const Relation *view);
