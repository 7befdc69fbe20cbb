#include "quality/audit_record.h"

#include "base/json.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

/* What JSON cannot hold exactly stays text. */
static json_t *value_json(const char *value, TypeFamily family)
{
    int64_t integer;

    if (!value)
        return json_null();
    if (family == TYPE_BOOL)
        return json_boolean(text_equal(value, "true"));
    if (family == TYPE_INTEGER && text_to_integer(value, &integer))
        return json_integer(integer);
    if (family == TYPE_FLOAT && isfinite(strtod(value, NULL)))
        return json_real(strtod(value, NULL));
    return json_text(value);
}

static json_t *samples_json(Arena *arena, const AuditResult *result)
{
    json_t *rows = json_array();
    EACH(i, result->sample_rows) {
        json_t *row = json_array();
        EACH(j, result->sample_types) {
            TypeFacts type = sql_type_facts(arena, result->sample_types.items[j]);
            json_array_append_new(row, value_json(result->sample_rows.items[i].items[j],
                                                  type.function ? TYPE_OTHER : type.family));
        }
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *audit_result_json(const AuditResult *result)
{
    const Audit *audit = result->audit;
    Arena scratch = {0};
    Strings models = models_names(&scratch, &audit->models);
    json_t *json = JSON_OBJECT(
        {"file_path", json_text(audit->path)},
        {"name", json_text(audit->is_named ? audit->name : NULL)},
        {"severity", json_text(audit_severity_names[audit->severity])},
        {"status", json_text(verdict_names[result->verdict])},
        {"passed", json_boolean(result->verdict == VERDICT_PASSED)},
        {"referenced_model_names", json_strings(&models)},
        {"description", json_text(audit->description)},
        {"failing_row_count", json_integer((json_int_t)result->failing_rows)},
        {"sample_column_names", json_strings(&result->sample_columns)},
        {"sample_rows", samples_json(&scratch, result)},
        {"deferred_until", json_text(result->deferred_until)},
        {"missing_relation_names", json_strings(&result->unbuilt)},
        {"empty_model_names", json_strings(&result->empty)},
        {"error_message", json_text(result->error)}, {"drift", json_strings(&result->drift)});
    arena_free(&scratch);
    return json;
}
