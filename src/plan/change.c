/* How a model differs from its last build and from its live table. */
#include "base/diff.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "plan/dead_letters.h"
#include "plan/planner.h"
#include "resource/render.h"
#include "resource/source_kind.h"
#include "sql/canonical.h"

static bool texts_equal(const char *a, const char *b)
{
    return text_equal(a ? a : "", b ? b : "");
}

/* The parts of a table's definition other than its columns, and how to compare each. */
static const struct {
    const char *key;
    bool (*equal)(const char *, const char *);
} storage_parts[] = {
    {"engine", sql_engines_equal}, {"order_by", sql_keys_equal}, {"partition_by", sql_keys_equal},
    {"ttl", sql_ttls_equal},       {"settings", texts_equal},    {"refresh", texts_equal},
    {"on_row_error", texts_equal},
};

static json_t *storage_json(Arena *arena, const Model *model)
{
    if (!model->kind->has_table)
        return json_null();
    json_t *settings = json_object();
    EACH(i, model->settings)
        json_object_set_new(settings, model->settings.items[i].name,
                            json_text(model->settings.items[i].value));
    return json_pack(
        "{s:s*, s:s*, s:o, s:o, s:o, s:o, s:o}", "refresh", model_refresh(arena, model),
        "on_row_error", model->dead_letter_view ? "quarantine" : NULL, "engine",
        json_text(model->engine), "order_by", json_strings(&model->order_by), "partition_by",
        json_text(model->partition_by), "ttl", json_text(model->ttl), "settings", settings);
}

const char *change_metadata(Arena *arena, const Model *model, const char *project)
{
    json_t *relations = json_array();
    Objects objects = model_objects(arena, model, false);
    EACH(i, objects)
        json_array_append_new(relations, json_text(objects.items[i].name));
    return json_to_line(arena,
                        json_pack("{s:s*, s:o, s:s, s:o, s:o}", "stamped_for", project, "pipeline",
                                  json_text(model->pipeline->name), "kind", model->kind->name,
                                  "relations", relations, "storage", storage_json(arena, model)));
}

/* A part of the storage in a fingerprint's metadata, as SQL, or NULL. */
static const char *storage_text(Arena *arena, const json_t *metadata, const char *key)
{
    json_t *value = json_object_get(json_object_get(metadata, "storage"), key), *item;
    if (json_is_string(value))
        return text_copy(arena, json_string_value(value));
    Strings parts = {0};
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *text = json_string_value(json_array_get(value, i));
        PUSH(arena, parts, text ? text : "");
    }
    const char *name;
    json_object_foreach(value, name, item) {
        const char *text = json_string_value(item);
        PUSH(arena, parts, text_format(arena, "%s = %s", name, text ? text : ""));
    }
    return parts.count ? strings_join(arena, &parts, ", ") : NULL;
}

static Strings storage_diff(Arena *arena, const Change *change)
{
    Strings lines = {0};
    if (!change->previous || text_equal(change->previous->metadata, change->metadata))
        return lines;
    json_t *old = json_loads(change->previous->metadata, 0, NULL);
    json_t *new = json_loads(change->metadata, 0, NULL);
    for (size_t i = 0; i < COUNT(storage_parts); i++) {
        const char *key = storage_parts[i].key;
        const char *before = storage_text(arena, old, key), *after = storage_text(arena, new, key);
        const char *absent = text_equal(key, "on_row_error") ? "fail" : "none";
        if (!storage_parts[i].equal(before, after))
            PUSH(arena, lines,
                 text_format(arena, "~ %s: %s -> %s", key, before ? before : absent,
                             after ? after : absent));
    }
    json_decref(old);
    json_decref(new);
    return lines;
}

Change change_of(const Plan *plan, const Model *model)
{
    Arena *arena = plan->arena;
    const Fingerprint *latest = map_get(&plan->catalog->fingerprints, model->name);
    if (latest && latest->is_inherited)
        latest = inherited_fingerprint(plan, model, latest);
    Change change = {.sql = render_query(&(Render){.arena = arena}, model),
                     .metadata = change_metadata(arena, model, plan->catalog->claims->identity),
                     .previous = latest && latest->hash ? latest : NULL,
                     .is_unfinished = latest && latest->is_unfinished};
    change.hash = hash_text(arena, change.sql);
    change.flaw =
        cluster_model_flaw(plan->catalog, catalog_relation(plan->catalog, model->relation));
    if (!change.flaw && model->dead_letter_view)
        change.flaw = dead_letters_flaw(plan->catalog, dead_letters_live_view(plan, model));
    if (plan->catalog->fingerprints_error)
        change.status = SQL_BASELINE_UNAVAILABLE;
    else if (change.previous)
        change.status =
            text_equal(change.previous->hash, change.hash) ? SQL_UNCHANGED : SQL_CHANGED;
    return change;
}

/* Fingerprints go by the model's name, which another project may use for another relation. */
static bool is_of_another_relation(Arena *arena, const Model *model, const Change *change)
{
    json_t *metadata = json_loads(change->previous->metadata, 0, NULL);
    const char *name = json_get_text(arena, metadata, "relation_name");
    if (!name)
        name = json_string_value(json_array_get(json_object_get(metadata, "relations"), 0));
    bool differs = name && !text_equal(name, model->relation);
    json_decref(metadata);
    return differs;
}

/* A fingerprint proves nothing about what exists, so the catalog has a say too. */
bool change_needs_build(const Plan *plan, const Model *model, const Change *change)
{
    bool is_absent = !catalog_relation(plan->catalog, model->relation) ||
                     (model->kind->has_table && !catalog_relation(plan->catalog, model->view));
    return is_absent || change->status != SQL_UNCHANGED || change->is_unfinished || change->flaw ||
           is_of_another_relation(plan->arena, model, change) ||
           storage_diff(plan->arena, change).count > 0 || dead_letters_differ(plan, model);
}

Strings change_column_diff(Arena *arena, const Model *model, const Relation *live)
{
    Strings lines = {0};
    Map old = {.arena = arena}, new = {.arena = arena};
    EACH(i, live->columns)
        map_put(&old, live->columns.items[i].name, &live->columns.items[i]);
    EACH(i, model->columns) {
        const Column *column = &model->columns.items[i];
        const Column *before = map_get(&old, column->name);
        map_put(&new, column->name, column);
        if (!before)
            PUSH(arena, lines, text_format(arena, "+ column %s %s", column->name, column->type));
        else if (before->default_sql || !sql_types_equal(before->type, column->type))
            PUSH(arena, lines,
                 text_format(arena, "~ column %s: %s%s%s -> %s", column->name, before->type,
                             before->default_sql ? " DEFAULT " : "",
                             before->default_sql ? before->default_sql : "", column->type));
    }
    EACH(i, live->columns) {
        const Column *column = &live->columns.items[i];
        if (!map_get(&new, column->name))
            PUSH(arena, lines, text_format(arena, "- column %s %s", column->name, column->type));
    }
    return lines;
}

void change_describe(const Plan *plan, PlanEntry *entry)
{
    enum { CONTEXT_LINES = 3 };
    Change *change = &entry->change;
    if (change->status == SQL_CHANGED)
        change->sql_diff =
            diff_lines(plan->arena, change->previous->sql, change->sql, CONTEXT_LINES);
    if (!entry->live)
        return;
    /* With the same query the columns are the same, however the server spells their types. */
    if (change->status != SQL_UNCHANGED)
        change->schema_diff = change_column_diff(plan->arena, entry->model, entry->live);
    Strings storage = storage_diff(plan->arena, change);
    EACH(i, storage)
        PUSH(plan->arena, change->schema_diff, storage.items[i]);
}

static bool is_as_built(const Plan *plan, const PlanEntry *entry)
{
    return entry->live && !change_needs_build(plan, entry->model, &entry->change);
}

bool plan_repeats_model(const Plan *plan, const PlanEntry *entry)
{
    EACH(i, entry->model->inputs) {
        const Input *input = &entry->model->inputs.items[i];
        const PlanEntry *upstream = plan_entry(plan, input);
        if (upstream ? !is_as_built(plan, upstream) : !source_is_managed(input->source))
            return false;
    }
    return is_as_built(plan, entry);
}
