#include "report/test_report.h"

#include "base/grid.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "quality/test_record.h"
#include "quality/verdict.h"

#include <inttypes.h>
#include <string.h>

#define INDENT "       "

enum { SHOWN_ROWS = 10 };

/* Text gets quotes, so that NULL and 'NULL' differ. A macro's types are not known. */
static const char *value_shown(Arena *arena, const Expectation *expectation, size_t column,
                               const char *value)
{
    if (!value)
        return "NULL";
    bool is_text = !*value || strspn(value, "0123456789.-") < strlen(value);
    for (size_t i = 0; expectation->model && i < expectation->model->table_columns.count; i++) {
        const Column *declared = &expectation->model->table_columns.items[i];
        if (text_equal(declared->name, expectation->columns.items[column]))
            is_text = verdict_is_text_type(arena, declared->type) || text_equal(value, "NULL");
    }
    return is_text ? grid_quoted(arena, value) : value;
}

/* Returns how many rows were left out. */
static int64_t add_section(Grid *grid, Arena *arena, const TestDifference *difference,
                           const DiffSection *section, bool verbose)
{
    const char *mark = section == &difference->missing ? "- missing" : "+ unexpected";
    int64_t unseen = section->total;
    for (size_t i = 0; i < section->rows.count && (verbose || i < SHOWN_ROWS); i++) {
        const DiffRow *diff = &section->rows.items[i];
        Strings row = {0};
        PUSH(arena, row,
             diff->count > 1 ? text_format(arena, "%s x%" PRId64, mark, diff->count) : mark);
        EACH(j, diff->values)
            PUSH(arena, row,
                 difference_is_assertion(difference)
                     ? diff->values.items[j]
                     : value_shown(arena, difference->expectation, j, diff->values.items[j]));
        PUSH(arena, *grid, row);
        unseen -= diff->count;
    }
    return unseen;
}

static const char *headline(Arena *arena, const TestDifference *difference)
{
    const Expectation *expectation = difference->expectation;
    const char *missing = text_counted(arena, (uint64_t)difference->missing.total, "row");
    const char *unexpected = text_counted(arena, (uint64_t)difference->unexpected.total, "row");
    if (difference_is_assertion(difference))
        return text_format(arena, "assertion %s: %s", expectation->label, unexpected);
    if (difference->missing.total && difference->unexpected.total)
        return text_format(arena, "%s: %s missing, %s unexpected", expectation->label, missing,
                           unexpected);
    return text_format(arena, "%s: %s %s", expectation->label,
                       difference->missing.total ? missing : unexpected,
                       difference->missing.total ? "missing" : "unexpected");
}

static void put_difference(Buf *out, const TestDifference *difference, const char *indent,
                           bool verbose)
{
    Arena *arena = out->arena;
    Grid grid = {0};
    Strings heading = {0};
    PUSH(arena, heading, "");
    EACH(i, difference->expectation->columns)
        PUSH(arena, heading, difference->expectation->columns.items[i]);
    if (!difference_is_assertion(difference))
        PUSH(arena, grid, heading);
    int64_t unseen = add_section(&grid, arena, difference, &difference->missing, verbose);
    unseen += add_section(&grid, arena, difference, &difference->unexpected, verbose);

    buf_printf(out, "%s%s\n", indent, term_printable(arena, headline(arena, difference)));
    grid_put(out, &grid, text_format(arena, "%s  ", indent), 0);
    if (unseen > 0)
        buf_printf(out, "%s  ... and %s more; --verbose shows all\n", indent,
                   text_grouped(arena, (uint64_t)unseen));
}

static void put_details(Buf *out, const TestResult *result, const char *indent, bool verbose)
{
    Arena *arena = out->arena;
    Buf error = {.arena = arena};
    if (result->finding)
        diag_render(&error, result->finding, false);
    else if (result->error)
        buf_add(&error, term_printable(arena, result->error));
    Strings lines = text_split(arena, buf_text(&error), "\n");
    EACH(i, lines)
        buf_printf(out, "%s%s\n", indent, lines.items[i]);
    EACH(i, result->differences)
        put_difference(out, &result->differences.items[i], indent, verbose);
}

void test_result_put(Buf *out, const TestResult *result, bool verbose, bool colour)
{
    Arena *arena = out->arena;
    const SqlTest *test = result->test;
    Strings targets = models_names(arena, &test->targets);
    const char *about = test->mode == TEST_MACRO ? "macro" : strings_join(arena, &targets, ", ");
    verdict_paint(out, colour, result->verdict);
    buf_printf(out, "  %s ", term_printable(arena, test->name));
    term_paint(out, colour, STYLE_DIM,
               term_printable(
                   arena, text_format(arena, "(%s%s%s)", about, *about ? "; " : "", test->path)));
    buf_byte(out, '\n');
    put_details(out, result, INDENT, verbose);
}

static void count_verdicts(const TestRun *run, size_t counts[VERDICT_KINDS])
{
    EACH(i, run->results)
        counts[run->results.items[i].verdict]++;
}

const char *test_run_summary(Arena *arena, const TestRun *run)
{
    size_t counts[VERDICT_KINDS] = {0};
    count_verdicts(run, counts);
    return text_format(arena, "%s: %s.", text_counted(arena, run->results.count, "test"),
                       verdict_tally(arena, counts));
}

json_t *test_run_json(const TestRun *run)
{
    size_t counts[VERDICT_KINDS] = {0};
    count_verdicts(run, counts);
    json_t *results = json_array();
    EACH(i, run->results)
        json_array_append_new(results, test_result_json(&run->results.items[i]));
    return JSON_OBJECT({"passed_count", json_integer((json_int_t)counts[VERDICT_PASSED])},
                       {"failed_count", json_integer((json_int_t)counts[VERDICT_FAILED])},
                       {"error_count", json_integer((json_int_t)counts[VERDICT_ERROR])},
                       {"test_results", results});
}

/* XML cannot hold control characters or U+FFFE and U+FFFF at all, so those are spelt out. */
static const char *xml_text(Arena *arena, const char *text)
{
    static const Setting escapes[] = {
        {"&", "&amp;"},
        {"<", "&lt;"},
        {">", "&gt;"},
        {"\"", "&quot;"},
        {"\t", "&#9;"},
        {"\xef\xbf\xbe", "\\ufffe"},
        {"\xef\xbf\xbf", "\\uffff"},
    };
    text = term_printable(arena, text);
    for (size_t i = 0; i < COUNT(escapes); i++)
        text = text_replace(arena, text, escapes[i].name, escapes[i].value);
    return text;
}

static const char *seconds_text(Arena *arena, int64_t milliseconds)
{
    return text_format(arena, "%" PRId64 ".%03d", milliseconds / 1000, (int)(milliseconds % 1000));
}

static void put_test_case(Buf *out, const TestResult *result)
{
    Arena *arena = out->arena;
    const char *path = xml_text(arena, result->test->path);
    buf_printf(out, "    <testcase name=\"%s\" classname=\"%s\" file=\"%s\" time=\"%s\"",
               xml_text(arena, result->test->name), path, path,
               seconds_text(arena, result->elapsed_ms));
    if (result->verdict == VERDICT_PASSED) {
        buf_add(out, "/>\n");
        return;
    }
    Buf details = {.arena = arena};
    put_details(&details, result, "", false);
    const char *element = result->error ? "error" : "failure";
    const char *message =
        result->error ? result->error : headline(arena, result->differences.items);
    buf_printf(out, ">\n      <%s message=\"%s\">%s</%s>\n    </testcase>\n", element,
               xml_text(arena, message), xml_text(arena, buf_text(&details)), element);
}

const char *test_run_junit(Arena *arena, const TestRun *run)
{
    size_t counts[VERDICT_KINDS] = {0};
    count_verdicts(run, counts);
    int64_t elapsed_ms = 0;
    EACH(i, run->results)
        elapsed_ms += run->results.items[i].elapsed_ms;
    Buf out = {.arena = arena};
    buf_printf(
        &out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%s\">\n",
        xml_text(arena, run->manifest->config->name), run->results.count, counts[VERDICT_FAILED],
        counts[VERDICT_ERROR], seconds_text(arena, elapsed_ms));
    EACH(i, run->results)
        put_test_case(&out, &run->results.items[i]);
    buf_add(&out, "  </testsuite>\n</testsuites>\n");
    return buf_text(&out);
}
