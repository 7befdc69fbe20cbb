#include "resource/model.h"

#include "base/text.h"
#include "project/query_settings.h"
#include "resource/source_kind.h"

#include <stdlib.h>
#include <string.h>

Objects model_objects(Arena *arena, const Model *model, bool is_sharded)
{
    return model->kind->objects(arena, model, is_sharded);
}

const Object *model_object_named(Arena *arena, const Model *model, const char *name)
{
    Objects objects = model_objects(arena, model, false);
    EACH(i, objects) {
        if (text_equal(objects.items[i].name, name))
            return &objects.items[i];
    }
    bug("model %s has no object %s", model->name, name);
}

bool model_stores_rows(const Model *model)
{
    return model->kind->has_table && !model->stores_nothing;
}

TableSpec model_table_spec(Arena *arena, const Model *model)
{
    bool has_keys = model_stores_rows(model);
    return (TableSpec){model->table_columns,
                       model->engine,
                       has_keys ? strings_join(arena, &model->order_by, ", ") : NULL,
                       model->partition_by,
                       has_keys && model->primary_key.count
                           ? strings_join(arena, &model->primary_key, ", ")
                           : NULL,
                       model->sample_by,
                       model->ttl,
                       model->settings,
                       model->elements,
                       model->options,
                       model->description};
}

const char *model_ordinary_name(const Model *model)
{
    return model->alias ? model->alias : model->relation;
}

Sql model_refresh(Arena *arena, const Model *model)
{
    const Source *source = model_is_pulled(model) ? model->driving->source : NULL;
    return source ? source_kind(source)->refresh(arena, source) : NULL;
}

bool model_is_pulled(const Model *model)
{
    return model->driving && source_is_pulled(model->driving->source);
}

bool model_is_replaced_whole(const Model *model)
{
    return model_is_pulled(model) && !model->driving->source->schedule.appends;
}

bool model_is_scheduled(const Model *model)
{
    return model->kind->is_streamed && !model->kind->is_triggered;
}

bool object_has_secret(const Object *object)
{
    return object->type == OBJECT_DICTIONARY ||
           (object->type != OBJECT_TABLE && model_reads_pulled_source(object->model));
}

static void add_refreshed_inputs(Arena *arena, const Model *model, Map *seen, Models *found)
{
    EACH(i, model->inputs) {
        const Model *input = model->inputs.items[i].model;
        if (!input || map_get(seen, input->name))
            continue;
        map_put(seen, input->name, input);
        if (model_is_pulled(input))
            PUSH(arena, *found, input);
        else if (!input->kind->is_streamed && !input->kind->is_loaded)
            add_refreshed_inputs(arena, input, seen, found);
    }
}

Models model_refreshed_inputs(Arena *arena, const Model *model)
{
    Models found = {0};
    if (model_is_scheduled(model))
        add_refreshed_inputs(arena, model, &(Map){.arena = arena}, &found);
    return found;
}

Models model_streams(Arena *arena, const Model *model)
{
    const Model *owner = model->into ? model->into : model;
    Models streams = {0};
    PUSH(arena, streams, owner);
    EACH(i, owner->feeders)
        PUSH(arena, streams, owner->feeders.items[i]);
    return streams;
}

bool model_reads_pulled_source(const Model *model)
{
    EACH(i, model->inputs) {
        if (source_is_pulled(model->inputs.items[i].source))
            return true;
    }
    return false;
}

const char *input_relation(const Input *input)
{
    return input->model ? input->model->relation : input->source->relation;
}

bool model_inherits_setting(const Model *model, const char *name)
{
    EACH(i, model->query_settings) {
        const QuerySetting *own = &model->query_settings.items[i];
        if (own->is_outermost && text_equal(own->name, name) &&
            !text_equal(name, TIME_ZONE_SETTING))
            return false;
    }
    return model->kind->is_streamed;
}

static int compare_models(const void *a, const void *b)
{
    return strcmp((*(const Model *const *)a)->name, (*(const Model *const *)b)->name);
}

void models_sort(Models *models)
{
    if (models->count > 1)
        qsort(models->items, models->count, sizeof *models->items, compare_models);
}

Strings models_names(Arena *arena, const Models *models)
{
    Strings names = {0};
    EACH(i, *models)
        PUSH(arena, names, models->items[i]->name);
    return names;
}

Sql quarantine_value(Arena *arena, size_t column)
{
    return SQL_FORMAT(arena, "__stb_value_?", NUMBER(column + 1));
}
