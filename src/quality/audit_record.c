#include "quality/audit_record.h"

#include "base/json.h"
#include "base/text.h"
#include "quality/verdict.h"

#include <math.h>
#include <stdlib.h>

/* What JSON cannot hold exactly stays text. */
static json_t *value_json(const char *value, const char *type)
{
    int64_t integer;
    type = verdict_bare_type(type);
    if (!value)
        return json_null();
    if (text_starts_with(type, "Bool"))
        return json_boolean(text_equal(value, "true"));
    if (text_starts_with(type + (*type == 'U'), "Int") && text_to_integer(value, &integer))
        return json_integer(integer);
    if (text_starts_with(type, "Float") && isfinite(strtod(value, NULL)))
        return json_real(strtod(value, NULL));
    return json_text(value);
}

static json_t *samples_json(const AuditResult *result)
{
    json_t *rows = json_array();
    EACH(i, result->sample_rows) {
        json_t *row = json_array();
        EACH(j, result->sample_types)
            json_array_append_new(row, value_json(result->sample_rows.items[i].items[j],
                                                  result->sample_types.items[j]));
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *audit_result_json(const AuditResult *result)
{
    const Audit *audit = result->audit;
    Arena scratch = {0};
    Strings models = models_names(&scratch, &audit->models);
    json_t *json = json_pack(
        "{s:o, s:o, s:s, s:s, s:b, s:o, s:o, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "file_path",
        json_text(audit->path), "name", json_text(audit->is_named ? audit->name : NULL), "severity",
        audit_severity_names[audit->severity], "status", verdict_names[result->verdict], "passed",
        result->verdict == VERDICT_PASSED, "referenced_model_names", json_strings(&models),
        "description", json_text(audit->description), "failing_row_count",
        (json_int_t)result->failing_rows, "sample_column_names",
        json_strings(&result->sample_columns), "sample_rows", samples_json(result),
        "deferred_until", json_text(result->deferred_until), "missing_relation_names",
        json_strings(&result->unbuilt), "empty_model_names", json_strings(&result->empty),
        "error_message", json_text(result->error), "drift", json_strings(&result->drift));
    arena_free(&scratch);
    return json;
}
