/* A model as the warehouse has it. None of its rows is read for this. */
#include "base/json.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "monitor/parts.h"
#include "plan/changes/drift.h"
#include "plan/changes/fingerprint.h"
#include "resource/source_kind.h"
#include "sql/quote.h"

bool relation_has_size(const Relation *relation)
{
    return text_ends_with(relation->engine, "MergeTree") || relation_is(relation, "Memory");
}

static json_t *activity_json(const Survey *survey, const Relation *table)
{
    json_t *found = json_object_get(survey->activity, table->name);
    if (found)
        return json_incref(found);
    bool is_known = survey->activity && text_ends_with(table->engine, "MergeTree");
    return JSON_OBJECT({"state", json_text(is_known ? "idle" : "unknown")},
                       {"origin", json_text("parts")});
}

/* A merge or a rebuild writes parts too, so the source's newest arrival caps the time. */
static int64_t newest_write(const Survey *survey, const Model *model, const json_t *activity)
{
    int64_t written = row_integer(activity, "written_at");
    int64_t arrived = row_integer(
        json_object_get(survey->sources, survey_name(survey, model->source->name)), "newest");
    return arrived > 0 && arrived < written && !model->mixes_streams ? arrived : written;
}

/* The error with which the view that fills it holds up a Kafka source or fails to refresh; or NULL.
 */
static const char *stalling_error(const Survey *survey, const Model *model, const Relation *table)
{
    EACH(i, table->writers) {
        if (table->writers.items[i]->refresh_error)
            return table->writers.items[i]->refresh_error;
    }
    const Source *source = model->source;
    const Relation *consumer =
        source_is_managed(source) ? catalog_relation(survey->catalog, source->kafka.table) : NULL;
    bool is_to_blame =
        consumer && consumer->failing_view && consumer->failing_view->target == table;
    return is_to_blame ? consumer->consumer_error : NULL;
}

static void add_flow(json_t *state, const Survey *survey, const Model *model, const Relation *table)
{
    json_t *activity = activity_json(survey, table);
    const char *error = stalling_error(survey, model, table);
    if (error)
        JSON_SET(
            activity, {"state", json_text("stalled")}, {"error", json_text(error)},
            {"origin", json_text(model_is_pulled(model) ? "view_refreshes" : "kafka_consumers")});
    int64_t newest = table->rows > 0 ? newest_write(survey, model, activity) : 0;
    bool is_known = relation_has_size(table) && (table->rows == 0 || newest > 0);
    const char *freshness =
        is_known ? freshness_name(model->source->freshness, newest, survey->catalog->now) : NULL;
    JSON_SET(state, {"activity", activity}, {"newest", json_count(newest ? newest : -1)},
             {"freshness", json_text(freshness)});
}

json_t *refreshes_read(JsonQueries *queries, const Catalog *catalog)
{
    Arena *arena = queries->diags->arena;
    json_t *rows = json_queries_rows(
        queries, SQL_FORMAT(arena,
                            "SELECT view, 1000 * toInt64(min(last_success_time)) AS succeeded_at,\n"
                            "  1000 * toInt64(min(next_refresh_time)) AS due_at,\n"
                            "  toBool(max(status = 'Disabled')) AS is_stopped\n"
                            "FROM ? WHERE database = ? GROUP BY view",
                            topology_system_table(arena, topology_everyone(&catalog->topology),
                                                  LITERAL("view_refreshes")),
                            TEXT(catalog->database)));
    json_t *by_view = rows ? json_queries_keep(queries, json_object()) : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set(by_view, row_text(json_array_get(rows, i), "view"),
                        json_array_get(rows, i));
    return by_view;
}

json_t *reloads_read(JsonQueries *queries, const Catalog *catalog)
{
    Arena *arena = queries->diags->arena;
    json_t *rows = json_queries_rows(
        queries, SQL_FORMAT(arena,
                            "SELECT name, last_exception FROM ?\n"
                            "WHERE database = ? AND last_exception != ''",
                            topology_system_table(arena, topology_everyone(&catalog->topology),
                                                  LITERAL("dictionaries")),
                            TEXT(catalog->database)));
    json_t *by_name = rows ? json_queries_keep(queries, json_object()) : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_object_set_new(
            by_name, row_text(row, "name"),
            json_text(client_reason(queries->client, arena, row_text(row, "last_exception"))));
    }
    return by_name;
}

static json_t *refresh_json(const Survey *survey, const Relation *view)
{
    const json_t *row = json_object_get(survey->refreshes, view->name);
    return JSON_OBJECT(
        {"view", json_text(view->name)}, {"succeeded_at", row_copy(row, "succeeded_at")},
        {"due_at", row_copy(row, "due_at")}, {"is_stopped", row_copy(row, "is_stopped")},
        {"error", json_text(view->refresh_error)});
}

/* What keeps rows from it, and what else only a rebuild puts right. */
static void add_faults(json_t *state, const Survey *survey, const Change *change)
{
    const Baseline *baseline = &change->baseline;
    const Model *model = change->model;
    bool lacks_view = model->kind->has_view && !baseline->view;
    JSON_SET(state,
             {"flaw", json_text_if_any(
                          lacks_view ? "the materialized view that fills it is missing or detached"
                                     : baseline->flaw)},
             {"fault", json_text_if_any(change_is_edit(change) ? NULL : baseline->fault)},
             {"has_repeats", json_incref(json_object_get(survey->repeats, model->name))},
             {"refresh", baseline->view && baseline->view->is_refreshable
                             ? refresh_json(survey, baseline->view)
                             : NULL});
}

json_t *model_read(const Survey *survey, const Model *model)
{
    Arena scratch = {0};
    const Relation *relation = model->pipeline->mode == MODE_VIRTUAL
                                   ? catalog_published(survey->catalog, model->relation)
                                   : catalog_relation(survey->catalog, model->relation);
    Change change = drift_change(&scratch, survey->manifest, survey->catalog, model);
    Strings drift = drift_words(&scratch, &change);
    const Model *written = manifest_model(
        survey->manifest->renamed ? survey->manifest->renamed : survey->manifest, model->name);
    if (!written || !text_equal(written->relation, model->relation))
        PUSH(&scratch, drift, "renamed");
    json_t *state = JSON_OBJECT({"backing", json_text(relation ? relation->name : NULL)},
                                {"drift", json_strings(&drift)});
    const Fingerprint *record = map_get(&survey->catalog->fingerprints, model->name);
    if (record && record->metadata && model->pipeline->mode == MODE_DIRECT)
        JSON_SET(state,
                 {"query_since",
                  json_text_if_any(fingerprint_read(&scratch, record->metadata).query_since)});
    if (relation && relation_has_size(relation))
        JSON_SET(state, {"rows", json_integer((json_int_t)relation->rows)},
                 {"bytes", json_integer((json_int_t)relation->bytes)});
    if (relation)
        add_faults(state, survey, &change);
    if (relation && model->kind->is_looked_up)
        JSON_SET(state, {"reload_error", row_copy(survey->reloads, relation->name)});
    if (relation && model->kind->is_streamed)
        add_flow(state, survey, model, relation);
    arena_free(&scratch);
    return state;
}
