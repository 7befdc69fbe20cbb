#include "plan/steps/optional_records.h"

#include "base/hash.h"
#include "base/text.h"
#include "catalog/metadata.h"
#include "plan/steps/common.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

const Condition *table_refused(Plan *plan, MetadataTable table)
{
    if (!plan->write_refused[table])
        plan->write_refused[table] =
            condition_new(&plan->workflow, catalog_metadata_name(plan->catalog, table), NULL);
    return plan->write_refused[table];
}

AttemptStep *add_record(Plan *plan, Phase phase, const char *verb, const char *subject,
                        MetadataTable table, Sql sql)
{
    Statement write = bookkeeping_statement(&plan->workflow, phase, verb, subject, sql);
    write.step.doing =
        text_format(plan->arena, "write to '%s'", catalog_metadata_name(plan->catalog, table));
    AttemptStep *step = workflow_add_attempt(&plan->workflow, write, table_refused(plan, table));
    step->warning = table == FINGERPRINTS_TABLE
                        ? "the build goes on, but later plans cannot tell what has changed"
                        : "the build goes on";
    /* A swap is on record by itself, and its tables are full. */
    if (table == FINGERPRINTS_TABLE && phase != PHASE_FINALIZATION && !plan->fills_first)
        step->hint_unless_denied =
            "a model is not dropped until it is marked as unfinished there; correct the "
            "cause, then run 'stb build' again";
    return step;
}

void add_table_if_absent(Plan *plan, MetadataTable table)
{
    if (catalog_metadata(plan->catalog, table))
        return;
    UNLESS(&plan->workflow, table_refused(plan, table))
        add_record(plan, PHASE_PREPARATION, "prepare", metadata_stem(table), table,
                   metadata_create_sql(plan->arena, &plan->catalog->topology,
                                       plan->catalog->database, plan->catalog->prefixes, table));
}

static void add_resources(const Plan *plan, SqlList *rows, Objects objects)
{
    EACH(i, objects) {
        const Object *object = &objects.items[i];
        const Model *model = object->model;
        PUSH(plan->arena, *rows,
             SQL_FORMAT(plan->arena, "(?, ?, ?, ?, ?, ?, ?)",
                        TEXT(model ? model->pipeline->name : ""), TEXT(model ? "model" : "source"),
                        TEXT(model ? model->name : object->source->name), TEXT(object->role),
                        TEXT(plan->catalog->database), TEXT(object->name),
                        TEXT(object_type_name(object->type))));
    }
}

static Sql declared_resources(const Plan *plan)
{
    bool is_sharded = plan->catalog->topology.cluster;
    SqlList rows = {0};
    EACH(i, plan->project->sources)
        add_resources(plan, &rows,
                      source_objects(plan->arena, plan->project->sources.items[i], is_sharded));
    EACH(i, plan->project->models)
        add_resources(plan, &rows,
                      model_objects(plan->arena, plan->project->models.items[i], is_sharded));
    return sql_join(plan->arena, &rows, LITERAL(",\n  "));
}

void add_manifest_record(Plan *plan)
{
    Arena *arena = plan->arena;
    const Config *config = plan->manifest->config;
    Sql resources = declared_resources(plan);
    const char *fingerprint = hash_text(arena, sql_text(resources));
    if (text_equal(fingerprint, plan->catalog->last_manifest))
        return;
    Strings pipelines = {0};
    EACH(i, plan->manifest->pipelines)
        PUSH(arena, pipelines, plan->manifest->pipelines.items[i]->name);
    add_table_if_absent(plan, MANIFESTS_TABLE);
    Sql sql = SQL_FORMAT(
        arena,
        "INSERT INTO ? (manifest_id, invocation_id, project_identity, target_name,\n"
        "  target_database, is_production, manifest_fingerprint, manifest_version, pipelines,\n"
        "  tool_version, published_at, resources)\n"
        "SELECT generateUUIDv4(), {" PARAMETER_RUN_ID
        ":String}, ?, ?, ?, ?, ?, 1, [?], ?, now64(6), [\n  ?]",
        metadata_table(plan->catalog, MANIFESTS_TABLE), TEXT(config->name), TEXT(config->target),
        TEXT(plan->catalog->database), config->is_production ? LITERAL("true") : LITERAL("false"),
        TEXT(fingerprint), sql_texts(arena, &pipelines), TEXT(STB_VERSION), resources);
    UNLESS(&plan->workflow, table_refused(plan, MANIFESTS_TABLE))
        add_record(plan, PHASE_PREPARATION, "record_manifest", NULL, MANIFESTS_TABLE, sql)
            ->statement.parameter = &run_id_parameter;
}

/* SQLTide counts its layouts in its own way, so its records get no number of ours. */
static void add_version(Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    if (catalog_metadata(catalog, VERSIONS_TABLE))
        return;
    add_table_if_absent(plan, VERSIONS_TABLE);
    if (!text_equal(metadata_prefix(catalog->prefixes), OWN_PREFIX))
        return;
    UNLESS(&plan->workflow, table_refused(plan, VERSIONS_TABLE))
        add_record(plan, PHASE_PREPARATION, "record_schema_version", NULL, VERSIONS_TABLE,
                   SQL_FORMAT(plan->arena,
                              "INSERT INTO ? (version, applied_at) SELECT " METADATA_VERSION
                              ", now64(3)",
                              metadata_table(catalog, VERSIONS_TABLE)));
}

void add_database_preparation(Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    if (!catalog->database_exists || catalog->database_is_partial) {
        Statement creation = plan_statement(
            plan, PHASE_PREPARATION, "prepare_target_database", NULL,
            SQL_FORMAT(plan->arena, "CREATE DATABASE IF NOT EXISTS ?", NAME(catalog->database)));
        creation.step.doing = text_format(plan->arena, "create database '%s'", catalog->database);
        creation.is_bookkeeping = true;
        INSIDE(&plan->workflow, &plan->workflow.before_lock)
            workflow_add(&plan->workflow, creation);
    }
    add_version(plan);
}
