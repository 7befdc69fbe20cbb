#include "catalog/metadata.h"

#include "base/text.h"
#include "sql/quote.h"

#define TIME "DateTime64(3, 'UTC')"
#define LABEL "LowCardinality(String)"
#define MAYBE "Nullable(String)"
#define NOW TIME " DEFAULT now64(3, 'UTC')"
#define NAMES(stem) stem, OWN_PREFIX stem, SQLTIDE_PREFIX stem

static const struct {
    const char *stem, *own_name, *sqltide_name;
    Sql columns, engine, key;
} tables[] = {
    [VERSIONS_TABLE] = {NAMES("schema_versions"), LITERAL("version UInt64, applied_at " TIME),
                        LITERAL("MergeTree"), LITERAL("version")},
    [FINGERPRINTS_TABLE] =
        {NAMES("direct_fingerprints"),
         LITERAL(
             "fingerprint_id String, logical_model_identity String, definition_sql String, "
             "definition_hash String, identity_metadata String, workflow_id String, tool_version "
             "String, "
             "applied_at " TIME),
         LITERAL("MergeTree"), LITERAL("logical_model_identity, applied_at, fingerprint_id")},
    [DEPLOYMENTS_TABLE] =
        {NAMES("virtual_deployments"),
         LITERAL("deployment_id String, workflow_fingerprint String, replay_lineage_mode String, "
                 "boundary_time " TIME ", created_at " TIME ", tool_version String"),
         LITERAL("MergeTree"), LITERAL("deployment_id")},
    [DEPLOYMENT_MARKS_TABLE] = {NAMES("virtual_deployment_marks"),
                                LITERAL("deployment_id String, mark " LABEL
                                        ", invocation_id String, marked_at DateTime64(6, 'UTC')"),
                                LITERAL("MergeTree"), LITERAL("deployment_id, marked_at")},
    [OBJECTS_TABLE] = {NAMES("virtual_object_state"),
                       LITERAL("state_id String, observation_id String, state_kind " LABEL
                               ", deployment_id " MAYBE ", "
                               "logical_database_name " MAYBE
                               ", logical_object_type String, logical_object_name String, "
                               "physical_database_name " MAYBE ", physical_relation_name " MAYBE
                               ", "
                               "logical_model_database " MAYBE ", logical_model_name " MAYBE
                               ", is_selected_root Bool, "
                               "object_fingerprint String, canonical_query " MAYBE
                               ", observed_at " TIME),
                       LITERAL("MergeTree"),
                       LITERAL("state_kind, state_id, logical_object_type, logical_object_name")},
    [BOUNDARIES_TABLE] =
        {NAMES("virtual_replay_boundaries"),
         LITERAL("deployment_id String, root_database_name " MAYBE ", root_object_type String, "
                 "root_object_name String, anchor_database_name " MAYBE
                 ", anchor_object_type String, "
                 "anchor_object_name String, boundary_kind " LABEL ", value_kind " LABEL ", "
                 "partition_value " MAYBE ", lower_value " MAYBE ", cutoff_value String, "
                 "cutoff_inclusive Bool, captured_at " TIME),
         LITERAL("MergeTree"),
         LITERAL("deployment_id, root_object_name, boundary_kind, ifNull(partition_value, '')")},
    [PUBLICATIONS_TABLE] =
        {NAMES("virtual_publications"),
         LITERAL(
             "publication_id String, deployment_id String, operation " LABEL ", "
             "previous_deployment_id " MAYBE
             ", logical_database_name String, logical_view_name String, "
             "physical_database_name String, physical_relation_name String, published_at " TIME),
         LITERAL("MergeTree"), LITERAL("publication_id, logical_database_name, logical_view_name")},
    [MANIFESTS_TABLE] =
        {NAMES("manifests"),
         LITERAL("manifest_id String, invocation_id String, project_identity String, target_name "
                 "String, "
                 "target_database String, is_production Bool, project_revision " MAYBE ", "
                 "manifest_fingerprint String, manifest_version UInt64, pipelines Array(String), "
                 "resources Array(Tuple(pipeline_name String, logical_type String, logical_name "
                 "String, "
                 "resource_role String, resource_database String, resource_name String, "
                 "resource_kind String)), tool_version String, published_at DateTime64(6, 'UTC')"),
         LITERAL("MergeTree"),
         LITERAL("project_identity, target_name, target_database, published_at, manifest_id")},
    [INVOCATIONS_TABLE] =
        {NAMES("invocations"),
         LITERAL(
             "invocation_id String, project_identity String, target_identity String, command " LABEL
             ", "
             "mode " MAYBE ", outcome " LABEL ", exit_code Int32, materialized_outcome " MAYBE ", "
             "deployment_id " MAYBE ", workflow_id " MAYBE ", selected_node_count UInt64, "
             "started_at " TIME ", completed_at " TIME ", duration_ms UInt64, error_message " MAYBE
             ", "
             "summary_json String, tool_version String"),
         LITERAL("MergeTree"),
         LITERAL("project_identity, target_identity, completed_at, invocation_id")},
    [RESULTS_TABLE] =
        {NAMES("node_results"),
         LITERAL("result_id String, invocation_id String, node_kind " LABEL ", node_name String, "
                 "binding_key String, definition_fingerprint String, execution_fingerprint String, "
                 "target_identity String, trigger " LABEL ", scheduled_for Nullable(" TIME "), "
                 "cadence_seconds Nullable(UInt64), warmup_seconds UInt64, status " LABEL ", "
                 "severity " MAYBE ", failure_count UInt64, completed_at " TIME
                 ", payload_json String, "
                 "error_message " MAYBE),
         LITERAL("MergeTree"), LITERAL("node_kind, node_name, completed_at, result_id")},
    [EVENTS_TABLE] = {NAMES("run_events"),
                      LITERAL("invocation_id String, sequence UInt64, emitted_at " TIME
                              " DEFAULT now64(3), "
                              "event_kind " LABEL ", step_id " MAYBE ", phase " MAYBE
                              ", payload_json String"),
                      LITERAL("MergeTree"), LITERAL("invocation_id, sequence")},
    [STATEMENTS_TABLE] =
        {NAMES("run_statements"),
         LITERAL("invocation_id String, statement_sequence UInt64, step_id String, phase " LABEL
                 ", "
                 "intent " LABEL
                 ", sql String, sql_sha256 FixedString(64), workflow_sha256 FixedString(64), "
                 "workflow_revision UInt64, recorded_at " TIME),
         LITERAL("ReplacingMergeTree(workflow_revision)"),
         LITERAL("invocation_id, statement_sequence")},
    [NOTES_TABLE] = {NAMES("replay_notes"),
                     LITERAL("relation String, note " LABEL
                             ", detail String, invocation_id String, "
                             "noted_at " TIME),
                     LITERAL("MergeTree"), LITERAL("note, relation, noted_at")},
    [BACKFILLS_TABLE] = {NAMES("backfills"),
                         LITERAL(
                             "source_name String, landing_uuids Array(String), file_number Int64, "
                             "file String, signature String, digest String, first_row_hash String, "
                             "row_count Int64, invocation_id String, loaded_at " TIME),
                         LITERAL("MergeTree"), LITERAL("source_name, file_number")},
    [SENSOR_CHECKPOINTS_TABLE] =
        {NAMES("sensor_checkpoints"),
         LITERAL("sensor_name String, source " LABEL ", position_completed_at " TIME
                 ", position_result_id String, recorded_at " NOW),
         LITERAL("MergeTree"),
         LITERAL("sensor_name, source, position_completed_at, position_result_id")},
    [SENSOR_TICKS_TABLE] =
        {NAMES("sensor_ticks"),
         LITERAL("tick_id String, sensor_name String, definition_fingerprint String, kind " LABEL
                 ", event_id " MAYBE ", event_kind " MAYBE ", attempt UInt32, status " LABEL
                 ", started_at " TIME ", completed_at Nullable(" TIME "), error_message " MAYBE
                 ", skip_reason " MAYBE ", cursor " MAYBE),
         LITERAL("MergeTree"), LITERAL("sensor_name, started_at, tick_id")},
    [SENSOR_STEPS_TABLE] =
        {NAMES("sensor_steps"),
         LITERAL("sensor_name String, event_id String, step_key String, policy " LABEL
                 ", status " LABEL ", attempt UInt32, result_json " MAYBE ", error_message " MAYBE
                 ", recorded_at " NOW),
         LITERAL("MergeTree"), LITERAL("sensor_name, event_id, step_key, recorded_at")},
    [SENSOR_OVERRIDES_TABLE] = {NAMES("sensor_overrides"),
                                LITERAL("override_id String, sensor_name String, status " LABEL
                                        ", actor " MAYBE ", changed_at " NOW),
                                LITERAL("MergeTree"),
                                LITERAL("sensor_name, changed_at, override_id")},
    [SENSOR_LEASES_TABLE] = {NAMES("sensor_leases"),
                             LITERAL("lease_name String, owner_id String, acquired_at " TIME
                                     ", expires_at " TIME),
                             LITERAL("MergeTree"), LITERAL("lease_name, acquired_at, owner_id")},
    [LOCK_TABLE] = {NAMES("target_mutation_lock"), .columns = NULL},
    [DEAD_LETTERS_TABLE] = {NAMES("dead_letters"), .columns = NULL},
};

/* Our lock says nothing, since it is there for a moment. SQLTide's does: while its first build
 * runs, a table of ours would make the database look like ours for good. */
void prefixes_note(Prefixes *prefixes, const char *relation)
{
    prefixes->has_sqltide |= text_starts_with(relation, SQLTIDE_PREFIX);
    prefixes->has_own |=
        text_starts_with(relation, OWN_PREFIX) && !text_starts_with(relation, WORK_PREFIX) &&
        !text_starts_with(relation, KEPT_PREFIX) && !metadata_is(relation, LOCK_TABLE);
}

static bool uses_sqltide(Prefixes prefixes)
{
    return prefixes.has_sqltide && !prefixes.has_own;
}

const char *metadata_prefix(Prefixes prefixes)
{
    return uses_sqltide(prefixes) ? SQLTIDE_PREFIX : OWN_PREFIX;
}

const char *metadata_name(Prefixes prefixes, MetadataTable table)
{
    return uses_sqltide(prefixes) ? tables[table].sqltide_name : tables[table].own_name;
}

const char *metadata_stem(MetadataTable table)
{
    return tables[table].stem;
}

bool metadata_is(const char *relation, MetadataTable table)
{
    return text_equal(relation, tables[table].own_name) ||
           text_equal(relation, tables[table].sqltide_name);
}

bool metadata_has_prefix(const char *relation)
{
    return text_starts_with(relation, OWN_PREFIX) || text_starts_with(relation, SQLTIDE_PREFIX);
}

Sql metadata_create_sql(Arena *arena, const Topology *topology, const char *database,
                        Prefixes prefixes, MetadataTable table)
{
    bool is_replicated =
        topology && topology->kind == DATABASE_REPLICATED && topology->has_replicas;
    if (!tables[table].columns)
        bug("no layout for the metadata table '%s'", tables[table].stem);
    return SQL_FORMAT(arena, "CREATE TABLE IF NOT EXISTS ?.? (?)\nENGINE = ?? ORDER BY (?)",
                      NAME(database), NAME(metadata_name(prefixes, table)), tables[table].columns,
                      LITERAL_IF(is_replicated, "Replicated"), tables[table].engine,
                      tables[table].key);
}
