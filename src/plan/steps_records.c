/* What a build writes about itself. A refusal is only a warning, with one exception: no model is
 * dropped until a row or a marker says that it is unfinished. */
#include "base/hash.h"
#include "base/text.h"
#include "catalog/markers.h"
#include "catalog/metadata.h"
#include "plan/common_steps.h"
#include "plan/steps.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

#include <inttypes.h>

Step *add_record(Plan *plan, Phase phase, const char *verb, const char *subject,
                 MetadataTable table, const char *sql)
{
    const char *name = catalog_metadata_name(plan->catalog, table);
    Step *step = add_step(plan, phase, verb, subject, sql);
    step->kind = STEP_ATTEMPT;
    step->nodes = NODES_HOME;
    step->is_bookkeeping = true;
    step->doing = text_format(plan->arena, "write to '%s'", name);
    step->warning = table == FINGERPRINTS_TABLE
                        ? "the build goes on, but later plans cannot tell what has changed"
                        : "the build goes on";
    step->unless = step->raises = name;
    if (table == FINGERPRINTS_TABLE && phase != PHASE_FINALIZATION) {
        step->only_denial_passes = true;
        step->hint = "a model is not dropped until it is marked as unfinished there; correct the "
                     "cause, then run 'stb build' again";
    }
    return step;
}

void add_table_if_absent(Plan *plan, MetadataTable table)
{
    if (!catalog_metadata(plan->catalog, table))
        add_record(plan, PHASE_PREPARATION, "prepare", metadata_stem(table), table,
                   metadata_create_sql(plan->arena, &plan->catalog->topology,
                                       plan->catalog->database, plan->catalog->prefixes, table));
}

static void add_resources(const Plan *plan, Strings *rows, Objects objects)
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

static const char *declared_resources(const Plan *plan)
{
    bool is_sharded = plan->catalog->topology.cluster;
    Strings rows = {0};
    EACH(i, plan->project->sources)
        add_resources(plan, &rows,
                      source_objects(plan->arena, plan->project->sources.items[i], is_sharded));
    EACH(i, plan->project->models)
        add_resources(plan, &rows,
                      model_objects(plan->arena, plan->project->models.items[i], is_sharded));
    return strings_join(plan->arena, &rows, ",\n  ");
}

/* By this a later plan finds the relations whose files are gone. */
static void add_manifest(Plan *plan)
{
    Arena *arena = plan->arena;
    const Config *config = plan->manifest->config;
    const char *resources = declared_resources(plan), *fingerprint = hash_text(arena, resources);
    if (text_equal(fingerprint, plan->catalog->last_manifest))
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
            RAW(metadata_table(plan->catalog, MANIFESTS_TABLE)), TEXT(config->name),
            TEXT(config->target), TEXT(plan->catalog->database),
            RAW(config->is_production ? "true" : "false"), TEXT(fingerprint),
            RAW(sql_list(arena, SQL_TEXT, &pipelines)), TEXT(STB_VERSION), RAW(resources)))
        ->parameter = PARAMETER_RUN_ID;
}

/* SQLTide counts its layouts in its own way, so its records get no number of ours. */
static void add_version(Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    if (catalog_metadata(catalog, VERSIONS_TABLE))
        return;
    add_table_if_absent(plan, VERSIONS_TABLE);
    if (text_equal(metadata_prefix(catalog->prefixes), OWN_PREFIX))
        add_record(plan, PHASE_PREPARATION, "record_schema_version", NULL, VERSIONS_TABLE,
                   SQL_FORMAT(plan->arena,
                              "INSERT INTO ? (version, applied_at) SELECT " METADATA_VERSION
                              ", now64(3)",
                              RAW(metadata_table(catalog, VERSIONS_TABLE))));
}

void add_metadata_preparation(Plan *plan)
{
    if (!plan->catalog->database_exists || plan->catalog->database_is_partial) {
        Step *step = add_step(plan, PHASE_PREPARATION, "prepare_target_database", NULL,
                              SQL_FORMAT(plan->arena, "CREATE DATABASE IF NOT EXISTS ?",
                                         NAME(plan->catalog->database)));
        step->doing = text_format(plan->arena, "create database '%s'", plan->catalog->database);
        step->precedes_lock = step->is_bookkeeping = true;
    }
    add_version(plan);
    if (!plan->staging)
        add_table_if_absent(plan, FINGERPRINTS_TABLE);
    add_manifest(plan);
}

/* The newest row of a model counts, so a new one must be later than those of a clock that was
 * ahead. */
static const char *record_time(const Plan *plan, const PlanEntries *entries, bool is_finished)
{
    int64_t latest = 0;
    EACH(i, *entries) {
        const Fingerprint *known =
            map_get(&plan->catalog->fingerprints, entries->items[i]->model->name);
        if (known && known->applied_at > latest)
            latest = known->applied_at;
    }
    if (latest < plan->catalog->now)
        return "now64(3)";
    return text_format(plan->arena,
                       "greatest(now64(3), fromUnixTimestamp64Milli(toInt64(%" PRId64 ")))",
                       latest + (is_finished ? 2 : 1));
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
                 TEXT(text_format(arena, "%s.%s", plan->catalog->database, entry->model->name)),
                 TEXT(is_finished ? change->hash : ""),
                 TEXT(is_finished ? change->metadata : "{\"unfinished\":true}"),
                 TEXT(is_finished ? change->sql : "")));
    }
    return SQL_FORMAT(
        arena,
        "(fingerprint_id, workflow_id, tool_version, applied_at,\n"
        "  logical_model_identity, definition_hash, identity_metadata, definition_sql)\n"
        "SELECT generateUUIDv4(), {" PARAMETER_RUN_ID
        ":String}, ?, ?, untuple(arrayJoin([\n  ?]))\nWHERE ?",
        TEXT(STB_VERSION), RAW(record_time(plan, entries, is_finished)),
        RAW(strings_join(arena, &rows, ",\n  ")), RAW(lock_condition(plan->catalog)));
}

static Step *add_marker_step(Plan *plan, Phase phase, bool creates, Marker marker,
                             const PlanEntry *entry)
{
    const Catalog *catalog = plan->catalog;
    const char *name = marker_name(plan->arena, catalog->prefixes, marker, entry->model->name);
    SqlArg view = RAW(target_table(catalog, name));
    Step *step =
        add_step(plan, phase, creates ? "create" : "drop", name,
                 creates ? SQL_FORMAT(plan->arena,
                                      "CREATE VIEW IF NOT EXISTS ? AS SELECT 1 WHERE false", view)
                         : SQL_FORMAT(plan->arena, "DROP VIEW IF EXISTS ? SYNC", view));
    step->nodes = NODES_HOME;
    step->is_bookkeeping = true;
    return step;
}

/* Takes the workflow's last step out of it, to be run only if `record` is refused. */
static void make_fallback(Plan *plan, Step *record, Step *last)
{
    plan->workflow.steps.count--;
    PUSH(plan->arena, record->fallbacks, last);
}

/* Whether the table, left as it is, will say nothing false about the model once that is built. */
static bool is_record_harmless(const Plan *plan, const PlanEntry *entry)
{
    const Change *change = &entry->change;
    if (plan->catalog->fingerprints_error || change->is_unfinished)
        return false;
    return !change->previous || (change->status == SQL_UNCHANGED &&
                                 text_equal(change->previous->metadata, change->metadata));
}

void add_marker_drops(Plan *plan, Phase phase, const PlanEntries *entries)
{
    EACH(i, *entries) {
        for (Marker marker = 0; marker < MARKER_COUNT; marker++) {
            if (!marker_find(plan->catalog, marker, entries->items[i]->model->name))
                continue;
            Step *step = add_marker_step(plan, phase, false, marker, entries->items[i]);
            step->unless = catalog_metadata_name(plan->catalog, FINGERPRINTS_TABLE);
            step->is_bookkeeping = false; /* a plan that lacks it is out of date */
        }
    }
}

static Step *add_fingerprint_rows(Plan *plan, const PlanEntries *entries, bool is_finished)
{
    Arena *arena = plan->arena;
    const char *sql =
        SQL_FORMAT(arena, "INSERT INTO ? ?", RAW(metadata_table(plan->catalog, FINGERPRINTS_TABLE)),
                   RAW(fingerprint_rows(plan, entries, is_finished)));
    Step *step = add_record(plan, is_finished ? PHASE_FINALIZATION : PHASE_TEARDOWN,
                            is_finished ? "record_fingerprints" : "mark_unfinished",
                            entries->items[0]->model->name, FINGERPRINTS_TABLE, sql);
    step->parameter = PARAMETER_RUN_ID;
    Strings *names = is_finished ? &step->finishes : &step->unfinishes;
    EACH(i, *entries)
        PUSH(arena, *names, entries->items[i]->model->name);
    return step;
}

void add_unfinished_marks(Plan *plan, const PlanEntries *entries)
{
    if (entries->count == 0 || plan->staging)
        return;
    Step *mark = add_fingerprint_rows(plan, entries, false);
    EACH(i, *entries)
        make_fallback(
            plan, mark,
            add_marker_step(plan, PHASE_TEARDOWN, true, MARKER_UNFINISHED, entries->items[i]));
    add_marker_drops(plan, PHASE_TEARDOWN, entries);
}

/* If a fallback fails too, the model stays marked as unfinished, and so is only built again. */
static void add_closing_fallback(Plan *plan, Step *record, bool creates, Marker marker,
                                 const PlanEntry *entry)
{
    Step *step = add_marker_step(plan, PHASE_FINALIZATION, creates, marker, entry);
    step->kind = STEP_ATTEMPT;
    step->unless = step->raises = "markers_fail";
    step->warning = "the build goes on, but its models may count as unfinished";
    make_fallback(plan, record, step);
}

void add_fingerprints(Plan *plan, const PlanEntries *entries)
{
    if (entries->count == 0 || plan->staging)
        return;
    Step *record = add_fingerprint_rows(plan, entries, true);
    EACH(i, *entries) {
        if (!is_record_harmless(plan, entries->items[i]))
            add_closing_fallback(plan, record, true, MARKER_UNRECORDED, entries->items[i]);
        add_closing_fallback(plan, record, false, MARKER_UNFINISHED, entries->items[i]);
    }
}
