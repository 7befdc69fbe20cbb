/* The project's models and sources as the warehouse has them, and all else that pages show of it
 * without asking. No model's rows are read for this. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/inventory.h"
#include "catalog/lock_owner.h"
#include "catalog/metadata.h"
#include "plan/changes/drift.h"
#include "plan/changes/fingerprint.h"
#include "report/deployment_json.h"
#include "resource/all_table.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"
#include "server/documents.h"
#include "state/dead_letters.h"
#include "state/last_results.h"

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    const Catalog *catalog;
    json_t *activity, *sources;
} Picture;

static bool has_size(const Relation *relation)
{
    return text_ends_with(relation->engine, "MergeTree") || relation_is(relation, "Memory");
}

static json_t *activity_json(const Picture *picture, const Relation *table)
{
    json_t *found = json_object_get(picture->activity, table->name);
    if (found)
        return json_incref(found);
    bool is_known = picture->activity && text_ends_with(table->engine, "MergeTree");
    return JSON_OBJECT({"state", json_text(is_known ? "idle" : "unknown")},
                       {"origin", json_text("parts")});
}

/* A merge or a rebuild writes parts too, so the source's newest arrival caps the time. */
static int64_t newest_write(const Picture *picture, const Model *model, const json_t *activity)
{
    int64_t written = row_integer(activity, "written_at");
    int64_t arrived = row_integer(json_object_get(picture->sources, model->source->name), "newest");
    return arrived > 0 && arrived < written && !model->mixes_streams ? arrived : written;
}

/* The error with which the view that fills it holds up a Kafka source or fails to refresh; or NULL.
 */
static const char *stalling_error(const Picture *picture, const Model *model, const Relation *table)
{
    EACH(i, table->writers) {
        if (table->writers.items[i]->refresh_error)
            return table->writers.items[i]->refresh_error;
    }
    const Source *source = model->source;
    const Relation *consumer =
        source_is_managed(source) ? catalog_relation(picture->catalog, source->kafka.table) : NULL;
    bool is_to_blame =
        consumer && consumer->failing_view && consumer->failing_view->target == table;
    return is_to_blame ? consumer->consumer_error : NULL;
}

static void add_flow(json_t *state, const Picture *picture, const Model *model,
                     const Relation *table)
{
    json_t *activity = activity_json(picture, table);
    const char *error = stalling_error(picture, model, table);
    if (error)
        JSON_SET(activity, {"state", json_text("stalled")}, {"error", json_text(error)});
    int64_t newest = table->rows > 0 ? newest_write(picture, model, activity) : 0;
    bool is_known = has_size(table) && (table->rows == 0 || newest > 0);
    const char *freshness =
        is_known ? freshness_name(model->source->freshness, newest, picture->catalog->now) : NULL;
    JSON_SET(state, {"activity", activity}, {"newest", json_count(newest ? newest : -1)},
             {"freshness", json_text(freshness)});
}

static json_t *model_state_json(const Picture *picture, const Model *model)
{
    Arena scratch = {0};
    const Relation *relation = model->pipeline->mode == MODE_VIRTUAL
                                   ? catalog_published(picture->catalog, model->relation)
                                   : catalog_relation(picture->catalog, model->relation);
    Strings drift = drift_of(&scratch, picture->manifest, picture->catalog, model);
    json_t *state = JSON_OBJECT({"backing", json_text(relation ? relation->name : NULL)},
                                {"drift", json_strings(&drift)});
    const Fingerprint *record = map_get(&picture->catalog->fingerprints, model->name);
    if (record && record->metadata && model->pipeline->mode == MODE_DIRECT)
        JSON_SET(state,
                 {"query_since",
                  json_text_if_any(fingerprint_read(&scratch, record->metadata).query_since)});
    if (relation && has_size(relation))
        JSON_SET(state, {"rows", json_integer((json_int_t)relation->rows)},
                 {"bytes", json_integer((json_int_t)relation->bytes)});
    if (relation && model->kind->is_streamed)
        add_flow(state, picture, model, relation);
    arena_free(&scratch);
    return state;
}

/* From each ordinary relation name to the model or source that declares it. */
static Map find_owners(const Picture *picture)
{
    Map owners = {.arena = picture->arena};
    for (size_t i = picture->manifest->models.count; i-- > 0;)
        map_put(&owners, picture->manifest->models.items[i]->relation,
                picture->manifest->models.items[i]->name);
    EACH(i, picture->manifest->sources) {
        const Source *source = picture->manifest->sources.items[i];
        if (source->relation)
            map_put(&owners, source->relation, source->name);
        if (source_is_managed(source))
            map_put(&owners, source->kafka.table, source->name);
    }
    return owners;
}

/* An inbox holds no rows, so it is drawn as part of the edge. */
static void add_reads(json_t *inputs, const Picture *picture, const Relation *view)
{
    EACH(i, view->reads) {
        const Relation *read = view->reads.items[i];
        if (!text_equal(read->database, picture->catalog->database))
            continue;
        const char *source = inbox_source_of(read->name);
        json_array_append_new(
            inputs,
            json_text(source ? text_format(picture->arena, "kafka__%s", source) : read->name));
    }
}

/* The snapshot has whatever reads it read the table behind it, so it would stand alone. */
static bool is_all_table(const Picture *picture, const Relation *relation)
{
    return picture->catalog->topology.cluster && relation_is(relation, "Distributed") &&
           text_ends_with(relation->name, ALL_SUFFIX);
}

/* Materialized views are the edges between these. */
static json_t *relations_json(const Picture *picture)
{
    Map owners = find_owners(picture);
    json_t *relations = json_array();
    EACH(i, picture->catalog->relations.entries) {
        const Relation *relation = picture->catalog->relations.entries.items[i].value;
        if (!relation->engine || relation_is(relation, "MaterializedView") ||
            metadata_has_prefix(relation->name) || inbox_source_of(relation->name) ||
            is_all_table(picture, relation))
            continue;
        json_t *inputs = json_array();
        add_reads(inputs, picture, relation);
        EACH(j, relation->writers)
            add_reads(inputs, picture, relation->writers.items[j]);
        json_array_append_new(
            relations,
            JSON_OBJECT(
                {"name", json_text(relation->name)}, {"engine", json_text(relation->engine)},
                {"owner",
                 json_text(map_get(&owners, ordinary_name(picture->arena, relation->name)))},
                {"deployment", json_text(deployment_of(relation->name))},
                {"rows", json_count(has_size(relation) ? relation->rows : -1)},
                {"bytes", json_count(has_size(relation) ? relation->bytes : -1)},
                {"inputs", inputs}));
    }
    return relations;
}

static json_t *lock_json(Arena *arena, const Catalog *catalog)
{
    const Relation *lock = catalog_lock(catalog);
    if (!lock)
        return json_null();
    LockOwner owner = lock_owner_from_json(arena, lock->comment);
    return JSON_OBJECT({"run_id", json_text(owner.run_id)}, {"command", json_text(owner.command)},
                       {"user", json_text(owner.user)}, {"host", json_text(owner.host)});
}

/* Takes over `part`, which is NULL after an error in `diags`. */
static void add_part(json_t *document, const char *name, json_t *part, Diags *diags)
{
    json_object_set_new(document, name, part ? part : json_null());
    if (!part)
        json_object_set_new(json_object_get(document, "errors"), name,
                            json_text(diags_first_error(diags)->message));
    *diags = (Diags){.arena = diags->arena};
}

json_t *warehouse_json(PageQueries *queries, const Manifest *manifest, const Catalog *catalog)
{
    Arena *arena = queries->diags->arena;
    Picture picture = {arena, manifest, catalog, activity_read(queries, catalog), json_object()};
    json_t *consumers = consumers_read(queries, catalog), *models = json_object();
    EACH(i, manifest->sources)
        json_object_set_new(
            picture.sources, manifest->sources.items[i]->name,
            source_state_json(queries, catalog, manifest->sources.items[i], consumers));
    EACH(i, manifest->models)
        json_object_set_new(models, manifest->models.items[i]->name,
                            model_state_json(&picture, manifest->models.items[i]));
    json_t *document = JSON_OBJECT(
        {"now", json_integer((json_int_t)catalog->now)},
        {"exists", json_boolean(catalog->database_exists)}, {"lock", lock_json(arena, catalog)},
        {"sources", picture.sources}, {"models", models}, {"relations", relations_json(&picture)},
        {"inventory", inventory_json(inventory_take(catalog))},
        {"health", health_json(queries, consumers)}, {"errors", json_object()});
    if (page_queries_is_lost(queries))
        return document;
    Diags diags = {.arena = arena};
    add_part(document, "checks", last_results_json(queries->client, &diags, manifest), &diags);
    add_part(document, "dead_letters",
             dead_letters_json(queries->client, &diags, catalog->database, NULL, 0), &diags);
    return document;
}
