/* steps.h: the pieces from which steps.c assembles a workflow. Private to this folder. */
#pragma once

#include "plan/plan.h"

typedef LIST(Handover *) Handovers;

/* replay_settings.c: what an insert that fills the model is sent with. */
Settings replay_settings(Arena *arena, const Model *model);
/* The SETTINGS of an INSERT's query reach the views below its table too, which live they do not.
 * So where the model's own bear on rows, this makes `query` a subquery. */
const char *replay_confine_settings(Arena *arena, const Model *model, const char *query);

/* steps_trial.c: has the server make and drop a work table before anything depends on one. */
void add_work_trials(Plan *plan);

/* steps_objects.c: single objects. */
Step *add_step(Plan *plan, Phase phase, const char *verb, const char *subject, const char *sql);
Step *add_drop(Plan *plan, Phase phase, const char *name);
Step *add_drain(Plan *plan, const Strings *consumers);
void add_model_relation_drop(Plan *plan, const PlanEntry *entry);
void add_model_view_drops(Plan *plan, const PlanEntry *entry);
void add_model_relation(Plan *plan, const PlanEntry *entry);
void add_model_view(Plan *plan, const PlanEntry *entry);
/* Puts a condition on all steps from position `first` on. */
void make_conditional(Plan *plan, size_t first, const char *flag);

/* steps_source.c: managed sources. */
void add_source_preparation(Plan *plan, SourcePlan *source_plan);
void add_source_recreation(Plan *plan, const SourcePlan *source_plan);
void add_source_start(Plan *plan, const SourcePlan *source_plan);
void add_first_landing(Plan *plan, const SourcePlan *source_plan);
void add_backlog_wait(Plan *plan, const SourcePlan *source_plan);
Step *add_source_object(Plan *plan, const Source *source, const char *verb, const char *name,
                        char *(*render)(const Render *, const Source *));
void add_consumer_drop(Plan *plan, const SourcePlan *source_plan);
Step *add_broker_step(Plan *plan, const SourcePlan *source_plan, StepKind kind, const char *verb,
                      const char *doing);

/* steps_redelivery.c: keeping out of history what Kafka has repeated, or will. */
void add_stuck_test(Plan *plan, const SourcePlan *source_plan);
void add_uncommitted_look_up(Plan *plan, const SourcePlan *source_plan, size_t wave);
void add_setting_aside(Plan *plan, Handover *handover);

/* steps_pause.c: holding a managed source still. */
void add_pause(Plan *plan, SourcePlan *source_plan, size_t wave);
void add_resume(Plan *plan, const SourcePlan *source_plan, size_t wave);
/* A pause during which the consumer is gone. */
void add_detachment(Plan *plan, SourcePlan *source_plan);
Step *add_attachment(Plan *plan, const SourcePlan *source_plan);
const char *source_flag(const Plan *plan, const SourcePlan *source_plan, const char *purpose);

/* steps_snapshot.c: freezing an anchor's rows. */
/* The first and the last steps before any change. */
void add_snapshot_checks(Plan *plan);
void add_column_checks(Plan *plan);
void add_snapshot_table(Plan *plan, const Handover *handover);
void add_snapshot_trial(Plan *plan, const Handover *handover);
void add_snapshot(Plan *plan, Handover *handover);
void add_snapshot_drop(Plan *plan, const Handover *handover);
void add_work_table(Plan *plan, const Handover *handover, const char *purpose, const char *query);
Step *add_work_drop(Plan *plan, const Handover *handover, const char *purpose);
void add_risk(Plan *plan, Handover *handover, const char *flag, const char *reason);

/* steps_witness.c: attaches the roots of handovers that cannot pause, and takes their snapshots. */
void add_witnessed(Plan *plan, const Handovers *handovers);
void add_witness_drops(Plan *plan, const Handover *handover);

/* steps_records.c: what a build writes to the metadata tables. */
Step *add_record(Plan *plan, Phase phase, const char *verb, const char *subject,
                 MetadataTable table, const char *sql);
void add_table_if_absent(Plan *plan, MetadataTable table);
void add_metadata_preparation(Plan *plan);
void add_unfinished_marks(Plan *plan, const PlanEntries *entries);
void add_fingerprints(Plan *plan, const PlanEntries *entries);
/* For after either: drops the markers that a user who was denied the table has left. */
void add_marker_drops(Plan *plan, Phase phase, const PlanEntries *entries);
/* What follows the table's name in the insert of either. */
const char *fingerprint_rows(const Plan *plan, const PlanEntries *entries, bool is_finished);

/* steps_seed.c: a virtual root's window, and its older rows. */
void add_window(Plan *plan, const Handover *handover);
void add_history_copy(Plan *plan, Handover *handover);

/* steps_deployment.c: what a virtual build writes to the metadata tables. `ranges` is the parameter
 * that a STEP_CAPTURE has set. */
void add_deployment_start(Plan *plan);
void add_boundary_record(Plan *plan, const Handover *handover, const char *ranges);
void add_deployment_end(Plan *plan);

/* A query for the moment at which the build began, from which a bounded rule counts back. */
const char *boundary_time_query(const Plan *plan);

/* Rows that say that the relations of deployment `id` hold the candidate's model, and the step that
 * writes them for a deployment or a reconcile. */
void object_rows_add(Arena *arena, Strings *rows, const Candidate *candidate, const char *id,
                     bool is_root);
void object_rows_record(Workflow *workflow, const Catalog *catalog, const char *state_id,
                        const Strings *rows);
