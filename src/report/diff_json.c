#include "report/diff_json.h"

#include "base/json.h"

static json_t *row_json(const DataDiff *diff, const Strings *values)
{
    json_t *row = values->count ? json_object() : json_null();
    EACH(i, *values)
        json_object_set_new(row, diff->columns.items[i], json_text(values->items[i]));
    return row;
}

json_t *data_diff_json(const DataDiff *diff)
{
    if (diff->error)
        return JSON_OBJECT({"error_message", json_text(diff->error)});
    json_t *columns = json_array(), *samples = json_array();
    EACH(i, diff->columns)
        json_array_append_new(columns, JSON_OBJECT({"name", json_text(diff->columns.items[i])},
                                                   {"differing_value_count",
                                                    json_integer((json_int_t)diff->differing[i])}));
    EACH(i, diff->samples) {
        const Sample *sample = &diff->samples.items[i];
        json_array_append_new(samples,
                              JSON_OBJECT({"key", json_text(sample->key)},
                                          {"from", row_json(diff, &sample->values[SIDE_FROM])},
                                          {"to", row_json(diff, &sample->values[SIDE_TO])}));
    }
    return JSON_OBJECT({"error_message", json_null()},
                       {"matched_by", json_text(sql_text(diff->key))},
                       {"cutoff_column", json_text(diff->cutoff_name)},
                       {"only_from_row_count", json_integer((json_int_t)diff->only[SIDE_FROM])},
                       {"only_to_row_count", json_integer((json_int_t)diff->only[SIDE_TO])},
                       {"changed_row_count", json_integer((json_int_t)diff->changed_rows)},
                       {"columns", columns}, {"samples", samples});
}

static json_t *columns_json(const Relation *relation)
{
    json_t *columns = json_array();
    for (size_t i = 0; relation && i < relation->columns.count; i++) {
        const Column *column = &relation->columns.items[i];
        json_array_append_new(columns,
                              JSON_OBJECT({"name", json_text(column->name)},
                                          {"type", json_text(column->type)},
                                          {"default_expression", json_text(column->default_sql)}));
    }
    return columns;
}

json_t *diff_json(const Inventory *inventory, const DeploymentDiff *diff)
{
    const char *database = inventory->catalog->database;
    json_t *relations = json_array();
    EACH(i, diff->relations) {
        const RelationDiff *pair = &diff->relations.items[i];
        json_array_append_new(
            relations,
            JSON_OBJECT({"database", json_text(database)}, {"logical_name", json_text(pair->name)},
                        {"status", json_text(diff_status_names[pair->status])},
                        {"from_physical_name", json_text(pair->physical[SIDE_FROM])},
                        {"to_physical_name", json_text(pair->physical[SIDE_TO])},
                        {"from_columns", columns_json(pair->relation[SIDE_FROM])},
                        {"to_columns", columns_json(pair->relation[SIDE_TO])},
                        {"from_row_count", json_count(pair->rows[SIDE_FROM])},
                        {"to_row_count", json_count(pair->rows[SIDE_TO])},
                        {"data", pair->data ? data_diff_json(pair->data) : NULL}));
    }
    return JSON_OBJECT({"database", json_text(database)},
                       {"from", json_text(diff->endpoints[SIDE_FROM])},
                       {"to", json_text(diff->endpoints[SIDE_TO])}, {"relations", relations});
}
