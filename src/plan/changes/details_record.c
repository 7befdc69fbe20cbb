#include "plan/changes/details_record.h"

#include "base/json.h"
#include "base/text.h"

static json_t *if_any(json_t *collection)
{
    if (json_array_size(collection) + json_object_size(collection) > 0)
        return collection;
    json_decref(collection);
    return NULL;
}

static json_t *columns_json(const Columns *columns)
{
    json_t *list = json_array();
    EACH(i, *columns) {
        const Column *column = &columns->items[i];
        if (column->default_sql || column->codec || column->ttl || column->comment)
            json_array_append_new(
                list,
                JSON_OBJECT({"name", json_text(column->name)},
                            {"type", json_text_if_any(column->default_sql ? column->type : NULL)},
                            {column_kind_keys[column->kind], json_text_if_any(column->default_sql)},
                            {"codec", json_text_if_any(column->codec)},
                            {"ttl", json_text_if_any(column->ttl)},
                            {"comment", json_text_if_any(column->comment)}));
    }
    return if_any(list);
}

static json_t *elements_json(const TableElements *elements, TablePart part)
{
    json_t *object = json_object();
    EACH(i, *elements) {
        if (elements->items[i].part == part)
            json_object_set_new(object, elements->items[i].name,
                                json_text(elements->items[i].definition));
    }
    return if_any(object);
}

json_t *details_json(const TableSpec *table)
{
    json_t *options = json_object();
    EACH(i, table->options)
        json_object_set_new(options, table->options.items[i].name,
                            json_text(table->options.items[i].value));
    return JSON_OBJECT({"columns", columns_json(&table->columns)},
                       {"primary_key", json_text_if_any(table->primary_key)},
                       {"sample_by", json_text_if_any(table->sample_by)},
                       {"indexes", elements_json(&table->elements, PART_INDEX)},
                       {"projections", elements_json(&table->elements, PART_PROJECTION)},
                       {"options", if_any(options)}, {"comment", json_text_if_any(table->comment)});
}

static Column read_column(Arena *arena, const json_t *object)
{
    Column column = {json_get_text(arena, object, "name"), json_get_text(arena, object, "type"),
                     .codec = json_get_text(arena, object, "codec"),
                     .ttl = json_get_text(arena, object, "ttl"),
                     .comment = json_get_text(arena, object, "comment")};
    for (ColumnKind kind = COLUMN_STORED; !column.default_sql && kind <= COLUMN_ALIAS; kind++) {
        column.default_sql = json_get_text(arena, object, column_kind_keys[kind]);
        column.kind = column.default_sql ? kind : COLUMN_STORED;
    }
    return column;
}

static Settings read_pairs(Arena *arena, const json_t *details, const char *key)
{
    Settings pairs = {0};
    const char *name;
    json_t *object = json_object_get(details, key), *value;
    json_object_foreach(object, name, value) {
        if (json_is_string(value))
            PUSH(arena, pairs,
                 (Setting){text_copy(arena, name), json_get_text(arena, object, name)});
    }
    return pairs;
}

static void read_elements(Arena *arena, TableElements *elements, TablePart part, Settings pairs)
{
    EACH(i, pairs)
        PUSH(arena, *elements, (TableElement){part, pairs.items[i].name, pairs.items[i].value});
}

TableSpec details_read(Arena *arena, const json_t *details)
{
    TableSpec table = {.primary_key = json_get_text(arena, details, "primary_key"),
                       .sample_by = json_get_text(arena, details, "sample_by"),
                       .options = read_pairs(arena, details, "options"),
                       .comment = json_get_text(arena, details, "comment")};
    const json_t *columns = json_object_get(details, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        Column column = read_column(arena, json_array_get(columns, i));
        if (column.name && (column.type || !column.default_sql))
            PUSH(arena, table.columns, column);
    }
    read_elements(arena, &table.elements, PART_INDEX, read_pairs(arena, details, "indexes"));
    read_elements(arena, &table.elements, PART_PROJECTION,
                  read_pairs(arena, details, "projections"));
    return table;
}
