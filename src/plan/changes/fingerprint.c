#include "plan/changes/fingerprint.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/changes/details_record.h"
#include "resource/render.h"

static json_t *storage_json(Arena *arena, const Model *model)
{
    if (!model->kind->has_table)
        return json_null();
    json_t *settings = json_object();
    EACH(i, model->settings)
        json_object_set_new(settings, model->settings.items[i].name,
                            json_text(model->settings.items[i].value));
    return JSON_OBJECT(
        {"refresh", json_text_if_any(sql_text(model_refresh(arena, model)))},
        {"on_row_error", json_text_if_any(model->dead_letter_view ? "quarantine" : NULL)},
        {"engine", json_text(model->engine)}, {"order_by", json_strings(&model->order_by)},
        {"partition_by", json_text(model->partition_by)}, {"ttl", json_text(model->ttl)},
        {"settings", settings});
}

const char *fingerprint_metadata(Arena *arena, const Model *model, const char *project,
                                 const char *query_since)
{
    TableSpec table = model_table_spec(arena, model);
    json_t *relations = json_array();
    Objects objects = model_objects(arena, model, false);
    EACH(i, objects)
        json_array_append_new(relations, json_text(objects.items[i].name));
    return json_to_line(arena,
                        JSON_OBJECT({"stamped_for", json_text_if_any(project)},
                                    {"query_since", json_text_if_any(query_since)},
                                    {"pipeline", json_text(model->pipeline->name)},
                                    {"kind", json_text(model->kind->name)},
                                    {"relations", relations}, {"details", details_json(&table)},
                                    {"storage", storage_json(arena, model)}));
}

/* A key is a list of expressions, or one. */
static const char *key_at(Arena *arena, const json_t *storage, const char *name)
{
    const json_t *list = json_object_get(storage, name);
    Strings parts = {0};
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++)
        PUSH(arena, parts, json_string_value(json_array_get(list, i)));
    return parts.count ? strings_join(arena, &parts, ", ") : json_get_text(arena, storage, name);
}

RecordedModel fingerprint_read(Arena *arena, const char *metadata)
{
    json_t *record = json_loads(metadata, 0, NULL), *storage = json_object_get(record, "storage");
    RecordedModel model = {
        json_get_text(arena, record, "relation_name"), /* as the Python StreamBuild has it */
        {.engine = json_get_text(arena, storage, "engine"),
         .order_by = key_at(arena, storage, "order_by"),
         .partition_by = key_at(arena, storage, "partition_by"),
         .ttl = json_get_text(arena, storage, "ttl")},
        json_get_text(arena, storage, "refresh"),
        json_object_get(storage, "on_row_error") != NULL,
        json_get_text(arena, record, "query_since"),
        details_read(arena, json_object_get(record, "details")),
        json_is_true(json_object_get(record, "adopted")),
        json_object_get(record, "details") != NULL};
    const char *first = json_string_value(json_array_get(json_object_get(record, "relations"), 0));
    if (!model.relation && first)
        model.relation = text_copy(arena, first);

    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(storage, "settings"), name, value)
        PUSH(arena, model.storage.settings,
             (Setting){text_copy(arena, name),
                       text_copy(arena, json_is_string(value) ? json_string_value(value) : "")});
    json_decref(record);
    return model;
}

const char *relation_details(Arena *arena, const Model *model)
{
    TableSpec whole = model_table_spec(arena, model);
    TableSpec table = table_with_comments(arena, &whole, &(TableSpec){0});
    Sql query = model->seed ? render_query(&(Render){.arena = arena}, model) : NULL;
    const char *details = json_to_line(
        arena, JSON_SET(details_json(&table), {"query", json_text_if_any(sql_text(query))}));
    return text_equal(details, "{}") ? NULL : details;
}

TableSpec relation_details_read(Arena *arena, const char *details)
{
    json_t *parsed = json_loads(details, 0, NULL);
    TableSpec table = details_read(arena, parsed);
    json_decref(parsed);
    return table;
}

const char *relation_details_query(Arena *arena, const char *details)
{
    json_t *parsed = json_loads(details, 0, NULL);
    const char *query = json_get_text(arena, parsed, "query");
    json_decref(parsed);
    return query;
}

const char *relation_fingerprint(Arena *arena, const Model *model)
{
    Render how = {.arena = arena};
    TableSpec whole = model_table_spec(arena, model);
    if (model->kind->has_table)
        return hash_text(
            arena, sql_text(render_table(&how, model->relation,
                                         table_with_comments(arena, &whole, &(TableSpec){0}))));
    const char *details = relation_details(arena, model);
    return hash_text(arena, details ? details : sql_text(render_query(&how, model)));
}

/* The query is recorded in full, so only the schedule is left to notice. */
const char *view_fingerprint(Arena *arena, const Model *model)
{
    const char *refresh = sql_text(model_refresh(arena, model));
    return hash_text(arena, refresh ? refresh : "");
}

const char *record_as_adopted(Arena *arena, const char *record)
{
    return json_to_line(
        arena, JSON_SET(json_loads(record ? record : "{}", 0, NULL), {"adopted", json_true()}));
}

bool record_is_adopted(const char *record)
{
    json_t *parsed = json_loads(record, 0, NULL);
    bool is_adopted = json_is_true(json_object_get(parsed, "adopted"));
    json_decref(parsed);
    return is_adopted;
}
