/* The project's models and sources as the warehouse has them, and all else that pages show of it
 * without asking. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/inventory.h"
#include "catalog/lock_owner.h"
#include "catalog/metadata.h"
#include "monitor/parts.h"
#include "operation/renames.h"
#include "report/deployment_json.h"
#include "resource/all_table.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"
#include "state/dead_letters.h"
#include "state/heartbeat.h"
#include "state/last_results.h"
#include "state/read_catalog.h"

const char *survey_name(const Survey *survey, const char *name)
{
    EACH(i, survey->manifest->renames) {
        if (text_equal(survey->manifest->renames.items[i].from, name))
            return survey->manifest->renames.items[i].to;
    }
    return name;
}

/* From each ordinary relation name to the model or source that declares it. */
static Map find_owners(const Survey *survey)
{
    Map owners = {.arena = survey->arena};
    for (size_t i = survey->manifest->models.count; i-- > 0;)
        map_put(&owners, survey->manifest->models.items[i]->relation,
                survey_name(survey, survey->manifest->models.items[i]->name));
    EACH(i, survey->manifest->sources) {
        const Source *source = survey->manifest->sources.items[i];
        if (source->relation)
            map_put(&owners, source->relation, survey_name(survey, source->name));
        if (source_is_managed(source))
            map_put(&owners, source->kafka.table, survey_name(survey, source->name));
    }
    return owners;
}

/* An inbox holds no rows, so it is drawn as part of the edge. */
static void add_reads(json_t *inputs, const Survey *survey, const Relation *view)
{
    EACH(i, view->reads) {
        const Relation *read = view->reads.items[i];
        if (!text_equal(read->database, survey->catalog->database))
            continue;
        const char *source = inbox_source_of(read->name);
        json_array_append_new(
            inputs,
            json_text(source ? text_format(survey->arena, "kafka__%s", source) : read->name));
    }
}

/* The snapshot has whatever reads it read the table behind it, so it would stand alone. */
static bool is_all_table(const Survey *survey, const Relation *relation)
{
    return survey->catalog->topology.cluster && relation_is(relation, "Distributed") &&
           text_ends_with(relation->name, ALL_SUFFIX);
}

/* Materialized views are the edges between these. */
static json_t *relations_json(const Survey *survey)
{
    Map owners = find_owners(survey);
    json_t *relations = json_array();
    EACH(i, survey->catalog->relations.entries) {
        const Relation *relation = survey->catalog->relations.entries.items[i].value;
        if (!relation->engine || relation_is(relation, "MaterializedView") ||
            metadata_has_prefix(relation->name) || inbox_source_of(relation->name) ||
            is_all_table(survey, relation))
            continue;
        json_t *inputs = json_array();
        add_reads(inputs, survey, relation);
        EACH(j, relation->writers)
            add_reads(inputs, survey, relation->writers.items[j]);
        json_array_append_new(
            relations,
            JSON_OBJECT({"name", json_text(relation->name)},
                        {"engine", json_text(relation->engine)},
                        {"owner",
                         json_text(map_get(&owners, ordinary_name(survey->arena, relation->name)))},
                        {"deployment", json_text(deployment_of(relation->name))},
                        {"rows", json_count(relation_has_size(relation) ? relation->rows : -1)},
                        {"bytes", json_count(relation_has_size(relation) ? relation->bytes : -1)},
                        {"inputs", inputs}));
    }
    return relations;
}

/* Whether the holder is alive is unknown if it is another tool, or has just let go. */
static json_t *lock_json(const Survey *survey)
{
    const Relation *table = catalog_lock(survey->catalog);
    if (!table)
        return json_null();
    Client *client = survey->queries->client;
    LockState lock = {0};
    bool is_alive = false;
    Reply reply = lock_read(client, survey->arena, survey->catalog->database, &lock);
    if (!reply.failure && lock.is_held && lock.owner.run_id)
        reply = heartbeat_judge(client, survey->arena, survey->catalog->database, &lock, &is_alive);
    LockOwner owner = lock_owner_from_json(survey->arena, table->comment);
    bool is_judged = !reply.failure && owner.run_id && text_equal(owner.run_id, lock.owner.run_id);
    return JSON_OBJECT({"run_id", json_text(owner.run_id)}, {"command", json_text(owner.command)},
                       {"user", json_text(owner.user)}, {"host", json_text(owner.host)},
                       {"is_alive", is_judged ? json_boolean(is_alive) : json_null()});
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

static Survey survey_begin(JsonQueries *queries, const Manifest *manifest, const Catalog *catalog)
{
    Survey survey = {queries->diags->arena, queries, manifest, catalog, .sources = json_object()};
    bool has_refreshes = false, has_dictionaries = false;
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        has_refreshes |= relation->is_refreshable;
        has_dictionaries |= relation_is(relation, "Dictionary");
        if (relation->modified_at > survey.changed_at)
            survey.changed_at = relation->modified_at;
    }
    survey.activity = activity_read(queries, catalog);
    survey.arrivals = arrivals_read(&survey);
    survey.consumers = consumers_read(queries, catalog);
    survey.refreshes = has_refreshes ? refreshes_read(queries, catalog) : NULL;
    survey.reloads = has_dictionaries ? reloads_read(queries, catalog) : NULL;
    return survey;
}

static json_t *survey_json(Survey *survey, RepeatsMemo *memo)
{
    const Manifest *manifest = survey->manifest;
    EACH(i, manifest->sources)
        json_object_set_new(survey->sources, survey_name(survey, manifest->sources.items[i]->name),
                            source_read(survey, manifest->sources.items[i]));
    survey->repeats = repeats_read(survey, memo);
    json_t *models = json_object();
    EACH(i, manifest->models)
        json_object_set_new(models, survey_name(survey, manifest->models.items[i]->name),
                            model_read(survey, manifest->models.items[i]));
    return JSON_OBJECT(
        {"now", json_integer((json_int_t)survey->catalog->now)},
        {"exists", json_boolean(survey->catalog->database_exists)}, {"lock", lock_json(survey)},
        {"sources", survey->sources}, {"models", models}, {"relations", relations_json(survey)},
        {"inventory", inventory_json(inventory_take(survey->catalog))},
        {"health", capacity_read(survey->queries, survey->consumers)}, {"errors", json_object()});
}

static void report_loss(JsonQueries *queries)
{
    client_report(queries->client, queries->diags, &queries->reply, "read the warehouse");
}

bool warehouse_answers(JsonQueries *queries)
{
    enum { GREETING_TIMEOUT_MS = 5000 };
    Request request = {LITERAL("SELECT 1"), .timeout_ms = GREETING_TIMEOUT_MS, .is_read = true,
                       .interruptible = true};
    queries->reply = client_send(queries->client, queries->diags->arena, &request);
    if (queries->reply.failure)
        report_loss(queries);
    return !queries->reply.failure;
}

json_t *warehouse_read(JsonQueries *queries, const Manifest *manifest, RepeatsMemo *memo)
{
    /* A renaming that cannot be done is for a plan to explain. */
    Diags diags = {.arena = queries->diags->arena};
    const Manifest *live = renames_prepare(queries->client, &diags, manifest);
    live = live ? live : manifest;
    const Catalog *catalog = catalog_read_for(queries->client, queries->diags, live, MODE_VIRTUAL);
    if (!catalog)
        return NULL;
    Survey survey = survey_begin(queries, live, catalog);
    json_t *document = json_queries_keep(queries, survey_json(&survey, memo));
    if (json_queries_is_lost(queries)) {
        report_loss(queries);
        return NULL;
    }
    diags = (Diags){.arena = survey.arena};
    add_part(document, "checks",
             last_results_json(queries->client, &diags, manifest, catalog->prefixes), &diags);
    add_part(
        document, "dead_letters",
        dead_letters_json(queries->client, &diags, catalog->database, catalog->prefixes, NULL, 0),
        &diags);
    return json_incref(document);
}
