/* What a build writes about itself. None of it is needed for the build to be right, so a refusal
 * is only a warning. */
#include "plan/steps.h"

#include "base/hash.h"
#include "base/text.h"
#include "compile/shards.h"
#include "plan/common_steps.h"
#include "sql/quote.h"
#include "warehouse/metadata.h"

static Step *add_record(Plan *plan, Phase phase, const char *verb, const char *subject,
                        MetadataTable table, const char *sql)
{
    const char *name = snapshot_name(plan->snapshot, table);
    Step *step = add_step(plan, phase, verb, subject, sql);
    step->kind = STEP_ATTEMPT;
    step->nodes = NODES_HOME;
    step->is_bookkeeping = true;
    step->doing = text_format(plan->arena, "write to '%s'", name);
    step->warning = table == FINGERPRINTS_TABLE
                        ? "the build goes on, but later plans cannot tell what has changed"
                        : "the build goes on";
    step->unless = step->raises = name;
    return step;
}

static void add_table_if_absent(Plan *plan, MetadataTable table)
{
    if (!snapshot_metadata(plan->snapshot, table))
        add_record(plan, PHASE_PREPARATION, "prepare", metadata_stem(table), table,
                   metadata_create_sql(plan->arena, &plan->snapshot->topology,
                                       plan->snapshot->database, plan->snapshot->prefixes, table));
}

typedef struct {
    const Plan *plan;
    const char *pipeline, *type, *name;
    Strings tuples;
} Resources;

static void add_resource(Resources *resources, const char *role, const char *relation,
                         const char *kind)
{
    Arena *arena = resources->plan->arena;
    PUSH(arena, resources->tuples,
         SQL_FORMAT(arena, "(?, ?, ?, ?, ?, ?, ?)", TEXT(resources->pipeline),
                    TEXT(resources->type), TEXT(resources->name), TEXT(role),
                    TEXT(resources->plan->snapshot->database), TEXT(relation), TEXT(kind)));
}

static void add_all_resource(Resources *resources, const char *table)
{
    if (resources->plan->snapshot->topology.cluster)
        add_resource(resources, "distributed_table", shards_all_name(resources->plan->arena, table),
                     "table");
}

static const char *declared_resources(const Plan *plan)
{
    Resources resources = {plan, "", .type = "source"};
    EACH(i, plan->manifest->sources) {
        const Source *source = plan->manifest->sources.items[i];
        resources.name = source->name;
        if (source->kind != SOURCE_KAFKA)
            continue;
        add_resource(&resources, "kafka_table", source->kafka.table, "kafka_table");
        add_resource(&resources, "landing_table", source->relation, "table");
        add_resource(&resources, "landing_view", source->kafka.view, "materialized_view");
        add_all_resource(&resources, source->relation);
    }
    resources.type = "model";
    EACH(i, plan->project->models) {
        const Model *model = plan->project->models.items[i];
        resources.pipeline = model->pipeline->name;
        resources.name = model->name;
        add_resource(&resources, "relation", model->relation, model->view ? "table" : "view");
        if (model->view)
            add_resource(&resources, "materialized_view", model->view, "materialized_view");
        if (model->view)
            add_all_resource(&resources, model->relation);
        if (model->dead_letter_view)
            add_resource(&resources, "dead_letter_view", model->dead_letter_view,
                         "materialized_view");
    }
    return strings_join(plan->arena, &resources.tuples, ",\n  ");
}

/* By this a later plan finds the relations whose files are gone. */
static void add_manifest(Plan *plan)
{
    Arena *arena = plan->arena;
    const Config *config = plan->manifest->config;
    const char *resources = declared_resources(plan), *fingerprint = hash_text(arena, resources);
    if (text_equal(fingerprint, plan->snapshot->last_manifest))
        return;
    Strings pipelines = {0};
    EACH(i, plan->manifest->pipelines)
        PUSH(arena, pipelines, plan->manifest->pipelines.items[i]->name);
    add_table_if_absent(plan, MANIFESTS_TABLE);
    add_record(
        plan, PHASE_PREPARATION, "record_manifest", NULL, MANIFESTS_TABLE,
        SQL_FORMAT(
            arena,
            "INSERT INTO ? (manifest_id, invocation_id, project_identity, target_name,\n"
            "  target_database, is_production, manifest_fingerprint, manifest_version, pipelines,\n"
            "  tool_version, published_at, resources)\n"
            "SELECT generateUUIDv4(), {" PARAMETER_RUN_ID
            ":String}, ?, ?, ?, ?, ?, 1, [?], ?, now64(6), [\n  ?]",
            RAW(metadata_table(plan->snapshot, MANIFESTS_TABLE)), TEXT(config->name),
            TEXT(config->target), TEXT(plan->snapshot->database),
            RAW(config->is_production ? "true" : "false"), TEXT(fingerprint),
            RAW(sql_list(arena, SQL_TEXT, &pipelines)), TEXT(STB_VERSION), RAW(resources)))
        ->parameter = PARAMETER_RUN_ID;
}

/* SQLTide counts its layouts in its own way, so its records get no number of ours. */
static void add_version(Plan *plan)
{
    const Snapshot *snapshot = plan->snapshot;
    if (snapshot_metadata(snapshot, VERSIONS_TABLE))
        return;
    add_table_if_absent(plan, VERSIONS_TABLE);
    if (text_starts_with(snapshot_name(snapshot, VERSIONS_TABLE), OWN_PREFIX))
        add_record(plan, PHASE_PREPARATION, "record_schema_version", NULL, VERSIONS_TABLE,
                   SQL_FORMAT(plan->arena,
                              "INSERT INTO ? (version, applied_at) SELECT " METADATA_VERSION
                              ", now64(3)",
                              RAW(metadata_table(snapshot, VERSIONS_TABLE))));
}

void add_metadata_preparation(Plan *plan)
{
    if (!plan->snapshot->database_exists || plan->snapshot->database_is_partial) {
        Step *step = add_step(plan, PHASE_PREPARATION, "prepare_target_database", NULL,
                              SQL_FORMAT(plan->arena, "CREATE DATABASE IF NOT EXISTS ?",
                                         NAME(plan->snapshot->database)));
        step->doing = text_format(plan->arena, "create database '%s'", plan->snapshot->database);
        step->precedes_lock = step->is_bookkeeping = true;
    }
    add_version(plan);
    if (!plan->staging)
        add_table_if_absent(plan, FINGERPRINTS_TABLE);
    add_manifest(plan);
}

/* A row without a hash says "dropped, and not yet refilled". */
const char *fingerprint_rows(const Plan *plan, const PlanEntries *entries, bool is_finished)
{
    Arena *arena = plan->arena;
    Strings rows = {0};
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        const Change *change = &entry->change;
        PUSH(arena, rows,
             SQL_FORMAT(
                 arena, "(?, ?, ?, ?)",
                 TEXT(text_format(arena, "%s.%s", plan->snapshot->database, entry->model->name)),
                 TEXT(is_finished ? change->hash : ""),
                 TEXT(is_finished ? change->metadata : "{\"unfinished\":true}"),
                 TEXT(is_finished ? change->sql : "")));
    }
    return SQL_FORMAT(
        arena,
        "(fingerprint_id, workflow_id, tool_version, applied_at,\n"
        "  logical_model_identity, definition_hash, identity_metadata, definition_sql)\n"
        "SELECT generateUUIDv4(), {" PARAMETER_RUN_ID
        ":String}, ?, now64(3), untuple(arrayJoin([\n  ?]))",
        TEXT(STB_VERSION), RAW(strings_join(arena, &rows, ",\n  ")));
}

static void add_fingerprint_rows(Plan *plan, const PlanEntries *entries, bool is_finished)
{
    Arena *arena = plan->arena;
    if (entries->count == 0 || plan->staging)
        return;
    const char *sql = SQL_FORMAT(arena, "INSERT INTO ? ?",
                                 RAW(metadata_table(plan->snapshot, FINGERPRINTS_TABLE)),
                                 RAW(fingerprint_rows(plan, entries, is_finished)));
    Step *step = add_record(plan, is_finished ? PHASE_FINALIZATION : PHASE_TEARDOWN,
                            is_finished ? "record_fingerprints" : "mark_unfinished",
                            entries->items[0]->model->name, FINGERPRINTS_TABLE, sql);
    step->parameter = PARAMETER_RUN_ID;
    Strings *names = is_finished ? &step->finishes : &step->unfinishes;
    EACH(i, *entries)
        PUSH(arena, *names, entries->items[i]->model->name);
}

void add_unfinished_marks(Plan *plan, const PlanEntries *entries)
{
    add_fingerprint_rows(plan, entries, false);
}

void add_fingerprints(Plan *plan, const PlanEntries *entries)
{
    add_fingerprint_rows(plan, entries, true);
}
