/* deployment_records.h: what a virtual build writes about its deployment. Promotion and the janitor
 * rely on it, so unlike a direct build's records these must be written. */
#pragma once

#include "plan/plan.h"
#include "workflow/step.h"

void add_deployment_start(Plan *plan);
void add_boundary_record(Plan *plan, const Handover *handover, CaptureStep *capture);
void add_deployment_end(Plan *plan);

/* The row of the deployment itself, which add_deployment_start writes too. */
void add_deployment_record(Workflow *workflow, const Catalog *catalog, const char *id,
                           const char *fingerprint, const char *lineage_mode);

/* A query for the moment at which the build began, from which a bounded rule counts back. */
Sql boundary_time_query(const Plan *plan);

/* Rows that say that the relations of deployment `id` hold the candidate's model, and the step that
 * writes them for a deployment or a reconcile. */
void object_rows_add(Arena *arena, SqlList *rows, const Candidate *candidate, const char *id,
                     bool is_root);
void object_rows_record(Workflow *workflow, const Catalog *catalog, const char *state_id,
                        const SqlList *rows);
