/* planner.h: the stages of planning, in their order. Private to this folder. Each stage reports
 * what it refuses and carries on. */
#pragma once

#include "plan/plan.h"

#define HINT_OTHER_MODE                                                                            \
    "a database is never converted between modes; give the target another 'database', or first "   \
    "drop these models' relations yourself, their mv__ views before their tables"

/* plan.c: a plan without a scope, and all the stages that follow the choice of one. The second
 * returns false if `diags` then has more than `errors`. */
Plan *plan_begin(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                 const PlanRequest *request);
bool plan_complete(Plan *plan, Diags *diags, size_t errors);

/* scope.c: fills entries, prerequisites and pipelines. The first chooses a direct build's models
 * and calls the other two. */
void scope_choose(Plan *plan, Diags *diags);
PlanEntry *scope_add(Plan *plan, const Model *model, Reason reason, const Change *change);
void scope_close(Plan *plan, Diags *diags);

/* staging_scope.c: fills a virtual build's candidates. */
void staging_choose(Plan *plan, Diags *diags);

/* change.c */
Change change_of(const Plan *plan, const Model *model);
bool change_needs_build(const Plan *plan, const Model *model, const Change *change);
void change_describe(const Plan *plan, PlanEntry *entry);
Strings change_column_diff(Arena *arena, const Model *model, const Relation *live);
/* What a fingerprint records beside the query. `project` is NULL if the relation has no stamp. */
const char *change_metadata(Arena *arena, const Model *model, const char *project);

/* inherited.c: what we would have recorded of the build that the Python StreamBuild did. */
const Fingerprint *inherited_fingerprint(const Plan *plan, const Model *model,
                                         const Fingerprint *inherited);

/* ownership_checks.c: returns false if a name that the plan uses is not the project's. */
bool ownership_check(const Plan *plan, Diags *diags);

/* feeds.c: finds the sources behind the scope, and checks the managed ones. */
void source_plans_find(Plan *plan, Diags *diags);
Strings source_plan_drifted_settings(const Plan *plan, const Source *source);
bool source_plan_lacks_objects(const Plan *plan, const Source *source);
/* Whether a landing table that has yet to be made, from the whole topic, drives the model. */
bool source_plan_starts_over(const Plan *plan, const Model *model);
SourcePlan *source_plan_of(const Plan *plan, const Source *source);
SourcePlan *source_plan_leader(SourcePlan *source_plan);
void source_plan_join(SourcePlan *a, SourcePlan *b);
/* Whether its landing table may hold rows by the time of its first handover. */
bool source_plan_has_history(const SourcePlan *source_plan);
bool source_plan_meets_partition_limit(const SourcePlan *source_plan);
void source_plans_choose_landing_first(Plan *plan);
bool source_plan_is_flowing(const SourcePlan *source_plan, size_t wave);

/* adopted.c */
void adopted_check(Plan *plan, Diags *diags, const Source *source);

/* deduplication.c: warns where models treat a repeated insert otherwise than their adopted table.
 */
void deduplication_check(Plan *plan);

/* obstacles.c: what else in the warehouse the rebuild would harm, or be stopped by. */
void preconditions_check(Plan *plan, Diags *diags);

/* deployed_views.c: what the views of earlier deployments stand in the way of. */
void deployed_views_check(const Plan *plan, Diags *diags);
/* How to free a feed whose consumer is stuck, or NULL. */
const char *source_plan_stuck_hint(const Plan *plan, const SourcePlan *source_plan);

/* cluster_checks.c: what shards and replicas rule out, and where their nodes disagree. The flaws
 * are clauses as in agreement.h: of a model's relation, which may be NULL, with the view that fills
 * it; of a managed source; and of a virtual model's stable names. */
void cluster_check(Plan *plan, Diags *diags);
const char *cluster_model_flaw(const Catalog *catalog, const Relation *relation);
const char *cluster_source_flaw(const Catalog *catalog, const Source *source);
const char *cluster_binding_flaw(const Catalog *catalog, const Model *model);

/* waves.c: decides when each table model is attached, and which are roots. */
void waves_assign(Plan *plan);

/* handovers.c: groups the roots by the table that they read, and picks each method. */
void handovers_choose(Plan *plan, Diags *diags);

/* plan.c. Returns the warning, for a hint; it is dropped if the project silences its code. */
PlanWarning *plan_warn(Plan *plan, const Model *model, const char *code, const char *relation,
                       const char *form, ...) PRINTF_LIKE(5, 6);
