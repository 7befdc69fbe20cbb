#include "quality/test_record.h"

#include "base/json.h"

static json_t *section_json(const DiffSection *section)
{
    json_t *rows = json_array();
    EACH(i, section->rows)
        json_array_append_new(
            rows, JSON_OBJECT({"values", json_strings(&section->rows.items[i].values)},
                              {"count", json_integer((json_int_t)section->rows.items[i].count)}));
    return rows;
}

json_t *test_result_json(const TestResult *result)
{
    json_t *differences = json_array();
    json_int_t missing = 0, unexpected = 0;
    EACH(i, result->differences) {
        const TestDifference *difference = &result->differences.items[i];
        const Expectation *expectation = difference->expectation;
        missing += difference->missing.total;
        unexpected += difference->unexpected.total;
        json_array_append_new(
            differences,
            JSON_OBJECT({"label", json_text(expectation->label)},
                        {"kind", json_text(difference_is_assertion(difference) ? "assertion"
                                                                               : "expectation")},
                        {"column_names", json_strings(&expectation->columns)},
                        {"missing", section_json(&difference->missing)},
                        {"unexpected", section_json(&difference->unexpected)}));
    }
    Arena scratch = {0};
    Strings targets = models_names(&scratch, &result->test->targets);
    json_t *json = JSON_OBJECT(
        {"name", json_text(result->test->name)}, {"file_path", json_text(result->test->path)},
        {"target_model_names", json_strings(&targets)},
        {"status", json_text(verdict_names[result->verdict])},
        {"passed", json_boolean(result->verdict == VERDICT_PASSED)},
        {"missing_count", json_integer(missing)}, {"unexpected_count", json_integer(unexpected)},
        {"differences", differences}, {"error_message", json_text(result->error)},
        {"drift", json_strings(&result->drift)});
    arena_free(&scratch);
    return json;
}
