#include "quality/test_run.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/analyzer/analysis.h"
#include "compile/statements.h"
#include "quality/check_run.h"
#include "quality/test_record.h"
#include "state/last_results.h"

#include <string.h>

typedef struct {
    TestRun *run;
    Arena *arena;
    CheckRun history;
    Settings settings;
    Map past;
} Tester;

/* NULL for SQL's NULL. Text cannot hold a zero byte, so that is spelt out. */
static const char *read_value(Arena *arena, const json_t *value)
{
    if (!json_is_string(value))
        return NULL;
    Buf text = {.arena = arena};
    for (size_t i = 0; i < json_string_length(value); i++) {
        char byte = json_string_value(value)[i];
        buf_bytes(&text, byte ? &byte : "\\0", byte ? 1 : 2);
    }
    return buf_text(&text);
}

/* Some servers put quotes around 64-bit numbers. */
static int64_t read_number(const json_t *value)
{
    return json_is_string(value) ? text_integer(json_string_value(value))
                                 : json_integer_value(value);
}

/* One row of the query of render_test. False if it is anything else. */
static bool add_row(Arena *arena, TestResult *result, const json_t *row)
{
    size_t position = (size_t)read_number(json_array_get(row, 0));
    if (json_array_size(row) != 4 || position >= result->test->expectations.count)
        return false;
    const Expectation *expectation = &result->test->expectations.items[position];
    const json_t *values = json_array_get(row, 2);
    if (json_array_size(values) != (expectation->columns.count ? expectation->columns.count : 1))
        return false;

    size_t count = result->differences.count;
    if (count == 0 || result->differences.items[count - 1].expectation != expectation)
        PUSH(arena, result->differences, (TestDifference){.expectation = expectation});
    TestDifference *difference = &result->differences.items[result->differences.count - 1];
    bool is_missing = text_equal(json_string_value(json_array_get(row, 1)), "missing");
    DiffSection *section = is_missing ? &difference->missing : &difference->unexpected;
    DiffRow diff = {.count = read_number(json_array_get(row, 3))};
    for (size_t i = 0; i < json_array_size(values); i++)
        PUSH(arena, diff.values, read_value(arena, json_array_get(values, i)));
    PUSH(arena, section->rows, diff);
    section->total += diff.count;
    return true;
}

static void read_differences(Arena *arena, TestResult *result, const Reply *reply)
{
    Strings lines = text_split(arena, utf8_repair(arena, reply->body), "\n");
    result->verdict = lines.count > 0 ? VERDICT_FAILED : VERDICT_PASSED;
    for (size_t i = 0; i < lines.count && !result->error; i++) {
        json_t *row = json_loads(lines.items[i], JSON_ALLOW_NUL, NULL);
        if (!add_row(arena, result, row)) {
            result->verdict = VERDICT_ERROR;
            result->error = text_format(arena, "unexpected answer: %.200s", lines.items[i]);
        }
        json_decref(row);
    }
}

/* ClickHouse names no place, and speaks of our CTEs. The analysis finds the author's own line. */
static void explain_error(const Tester *tester, TestResult *result, const Reply *reply)
{
    const TestRun *run = tester->run;
    Diags findings = {.arena = tester->arena};
    Analysis analysis = {run->client, run->manifest, &findings, .settings = tester->settings};
    analysis_check_test(&analysis, result->test);
    result->verdict = VERDICT_ERROR;
    result->finding = analysis.is_cut_off ? NULL : diags_first_error(&findings);
    result->error = result->finding ? result->finding->message
                                    : message_without_echo(tester->arena, reply->message);
}

static void record(Tester *tester, TestResult *result)
{
    const SqlTest *test = result->test;
    if (!tester->history.client)
        return;
    Identity identity = identity_of_test(tester->arena, tester->run->manifest, test);
    result->drift =
        last_result_drift(tester->arena, map_get(&tester->past, test->name), &identity, NULL);
    int64_t failures = result->verdict == VERDICT_ERROR;
    EACH(i, result->differences)
        failures += result->differences.items[i].missing.total +
                    result->differences.items[i].unexpected.total;
    run_log_result(&tester->history.run_log,
                   &(CheckResult){"test", test->name, identity, "manual",
                                  .verdict = result->verdict, .failures = failures,
                                  .payload = test_result_json(result), .error = result->error});
}

static bool run_one(Tester *tester, const SqlTest *test)
{
    TestRun *run = tester->run;
    Arena *arena = tester->arena;
    TestResult result = {test, .sql = sql_parsed(render_test(arena, run->manifest, test)->text)};
    Request request = {result.sql, .on_wait = check_run_tick, .context = &tester->history};
    EACH(i, tester->settings)
        PUSH(arena, request.settings, tester->settings.items[i]);
    PUSH(arena, request.settings, (Setting){"default_format", "JSONCompactEachRow"});

    int64_t started_ms = clock_ms();
    Reply reply = client_read_patiently(run->client, arena, request);
    result.elapsed_ms = clock_ms() - started_ms;
    if (reply.failure == FAILURE_SERVER)
        explain_error(tester, &result, &reply);
    else if (reply.failure)
        return !client_report(run->client, run->diags, &reply,
                              text_format(arena, "run test '%s'", test->name));
    else
        read_differences(arena, &result, &reply);
    record(tester, &result);
    PUSH(arena, run->results, result);
    if (run->on_result)
        run->on_result(&result, run->context);
    return true;
}

int tests_run(TestRun *run)
{
    const Config *config = run->manifest->config;
    Tester tester = {run, run->diags->arena,
                     check_run_open(run->is_throwaway ? NULL : run->client, run->diags, config,
                                    "test", NULL, run->tests.count,
                                    run->tests.count > 0 ? run->tests.items[0]->name : NULL),
                     .past.arena = run->diags->arena};
    if (run->is_throwaway)
        tester.settings = analysis_settings_of(run->client, tester.arena, config);
    if (tester.history.client)
        last_results_read(run->client, config->database, "test", &tester.past);

    bool is_complete = true;
    for (size_t i = 0; i < run->tests.count && is_complete; i++)
        is_complete = run_one(&tester, run->tests.items[i]);
    size_t failures = 0;
    EACH(i, run->results)
        failures += run->results.items[i].verdict != VERDICT_PASSED;
    return check_run_close(&tester.history, is_complete, failures,
                           JSON_OBJECT({"failure_count", json_integer((json_int_t)failures)}));
}

bool difference_is_assertion(const TestDifference *difference)
{
    return difference->expectation->columns.count == 0;
}
