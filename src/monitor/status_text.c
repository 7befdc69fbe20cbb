/* The status for a person: the problems first, and then a line for each source and model. */
#include "base/dates.h"
#include "base/grid.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "monitor/rules.h"

#include <inttypes.h>

#define UNKNOWN "-"

typedef struct {
    Arena *arena;
    const json_t *status;
    Buf out;
    bool colour;
} StatusPage;

static void put_detail(StatusPage *page, const char *label, const char *text)
{
    if (text)
        buf_printf(&page->out, "  %s: %s\n", label,
                   term_printable(page->arena, text_replace(page->arena, text, "\n", " ")));
}

static void put_kafka_message(StatusPage *page, const json_t *message)
{
    put_detail(page, "message",
               text_format(page->arena, "topic %s, partition %" PRId64 ", offset %" PRId64,
                           row_text(message, "topic"), row_integer(message, "partition"),
                           row_integer(message, "offset")));
    put_detail(page, "value", row_text(message, "preview"));
    put_detail(page, "in stb dev", row_text(message, "page"));
}

static void put_problem(StatusPage *page, const json_t *problem)
{
    const char *severity = row_text(problem, "severity");
    buf_byte(&page->out, '\n');
    term_paint(&page->out, page->colour, text_equal(severity, "error") ? STYLE_RED : STYLE_YELLOW,
               severity);
    buf_printf(&page->out, ": %s\n", term_printable(page->arena, row_text(problem, "message")));
    put_detail(page, "cause", row_text(problem, "cause"));
    put_detail(page, "file", row_text(problem, "file"));
    if (json_is_object(json_object_get(problem, "kafka_message")))
        put_kafka_message(page, json_object_get(problem, "kafka_message"));
    put_detail(page, "hint", row_text(problem, "hint"));
}

static const char *word_cell(const StatusPage *page, const json_t *row, const char *key)
{
    return row_text(row, key) ? text_replace(page->arena, row_text(row, key), "_", " ") : UNKNOWN;
}

static const char *flag_cell(const json_t *row, const char *key, const char *yes, const char *no)
{
    const json_t *flag = json_object_get(row, key);
    return json_is_true(flag) ? yes : json_is_false(flag) ? no : UNKNOWN;
}

static const char *count_cell(const StatusPage *page, const json_t *row, const char *key)
{
    return json_is_integer(json_object_get(row, key))
               ? text_grouped(page->arena, (uint64_t)row_integer(row, key))
               : UNKNOWN;
}

static const char *age_cell(const StatusPage *page, const json_t *row, const char *key)
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = {{86400, "d"}, {3600, "h"}, {60, "min"}, {1, "s"}};
    if (!row_integer(row, key))
        return UNKNOWN;
    int64_t age = (row_integer(page->status, "checked_at") - row_integer(row, key)) / 1000;
    for (size_t i = 0; i < COUNT(units); i++) {
        if (age >= 2 * units[i].seconds)
            return text_format(page->arena, "%" PRId64 " %s ago", age / units[i].seconds,
                               units[i].name);
    }
    return "just now";
}

static const char *list_cell(const StatusPage *page, const json_t *row, const char *key)
{
    Strings words = json_get_strings(page->arena, row, key);
    return words.count > 0                            ? strings_join(page->arena, &words, ", ")
           : json_is_array(json_object_get(row, key)) ? "none"
                                                      : UNKNOWN;
}

static void put_grid(StatusPage *page, const Grid *grid)
{
    if (grid->count < 2)
        return;
    Buf lines = {.arena = page->arena};
    grid_put(&lines, grid, "", 0);
    Strings rows = text_split(page->arena, buf_text(&lines), "\n");
    buf_byte(&page->out, '\n');
    EACH(i, rows)
        buf_printf(&page->out, "%s\n",
                   term_printable(page->arena, text_trim(page->arena, rows.items[i])));
}

static void put_sources(StatusPage *page)
{
    const json_t *rows = json_object_get(page->status, "sources");
    Grid grid = {0};
    GRID_ROW(page->arena, grid, "Source", "State", "Broker", "Topic", "Lag", "Newest row",
             "Freshness", "Dead letters");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        GRID_ROW(page->arena, grid, row_text(row, "name"), word_cell(page, row, "state"),
                 flag_cell(row, "broker_reachable", "reachable", "unreachable"),
                 flag_cell(row, "topic_present", "present", "missing"),
                 count_cell(page, row, "lag"), age_cell(page, row, "newest_row_at"),
                 word_cell(page, row, "freshness"), count_cell(page, row, "dead_letters"));
    }
    put_grid(page, &grid);
}

static const char *model_state_cell(const json_t *row)
{
    return json_is_false(json_object_get(row, "built")) ? "not built"
           : json_is_null(json_object_get(row, "fed"))  ? flag_cell(row, "built", "built", "")
                                                        : flag_cell(row, "fed", "fed", "not fed");
}

static const char *model_notes(const StatusPage *page, const json_t *row)
{
    Arena *arena = page->arena;
    Strings notes = {0};
    size_t audits = json_array_size(json_object_get(row, "failing_audits"));
    if (row_integer(row, "last_refresh_at"))
        PUSH(arena, notes,
             text_format(arena, "refreshed %s", age_cell(page, row, "last_refresh_at")));
    if (row_flag(row, "repeated_rows"))
        PUSH(arena, notes, "repeated rows");
    if (audits > 0)
        PUSH(arena, notes, text_counted(arena, audits, "failing audit"));
    if (row_integer(row, "dead_letters"))
        PUSH(arena, notes,
             text_counted(arena, (uint64_t)row_integer(row, "dead_letters"), "dead letter"));
    return strings_join(arena, &notes, ", ");
}

static void put_models(StatusPage *page)
{
    const json_t *rows = json_object_get(page->status, "models");
    Grid grid = {0};
    GRID_ROW(page->arena, grid, "Model", "State", "Rows", "Newest row", "Freshness", "Drift",
             "Notes");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        GRID_ROW(page->arena, grid, row_text(row, "name"), model_state_cell(row),
                 count_cell(page, row, "rows"), age_cell(page, row, "newest_row_at"),
                 word_cell(page, row, "freshness"), list_cell(page, row, "drift"),
                 model_notes(page, row));
    }
    put_grid(page, &grid);
}

static void put_database(StatusPage *page)
{
    const json_t *lock = json_object_get(page->status, "lock");
    const char *holder =
        row_text(lock, "run_id")
            ? text_format(page->arena, "held by 'stb %s' of %s@%s", row_text(lock, "command"),
                          row_text(lock, "user"), row_text(lock, "host"))
        : json_is_object(lock) ? "held by another tool"
                               : "free";
    buf_printf(&page->out, "\nLock: %s\nStaged deployments: %s\n",
               term_printable(page->arena, holder),
               list_cell(page, page->status, "staged_deployments"));
}

const char *status_text(Arena *arena, const json_t *status, bool colour)
{
    StatusPage page = {arena, status, {.arena = arena}, colour};
    const json_t *healthy = json_object_get(status, "healthy"),
                 *problems = json_object_get(status, "problems");
    int64_t checked_at = row_integer(status, "checked_at");
    if (json_is_null(healthy))
        term_paint(&page.out, colour, STYLE_YELLOW, "Cannot tell");
    else
        term_paint(&page.out, colour, json_is_true(healthy) ? STYLE_GREEN : STYLE_RED,
                   json_is_true(healthy) ? "Healthy" : "Not healthy");
    if (row_text(status, "target"))
        buf_add(&page.out,
                term_printable(arena, text_format(arena, ": target '%s' in database '%s'",
                                                  row_text(status, "target"),
                                                  row_text(status, "database"))));
    if (checked_at)
        buf_printf(&page.out, ", at %.19s UTC", utc_text(arena, checked_at));
    buf_byte(&page.out, '\n');
    for (size_t i = 0; i < json_array_size(problems); i++)
        put_problem(&page, json_array_get(problems, i));
    if (checked_at) {
        put_sources(&page);
        put_models(&page);
        put_database(&page);
    }
    return buf_text(&page.out);
}
