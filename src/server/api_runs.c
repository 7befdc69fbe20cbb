/* Runs, from the history in the warehouse, wherever they were started. */
#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "server/documents.h"
#include "server/run_history.h"
#include "server/state.h"
#include "sql/quote.h"
#include "state/lock.h"

#include <inttypes.h>
#include <string.h>

enum { RUNS_PER_PAGE = 50, MOST_RUNS_PER_PAGE = 500, NEWEST_RUNS = 100 };

/* The newest changes and the newest checks, by id. */
static json_t *api_runs(Call *call)
{
    static const char *const groups[] = {"changes", "checks"};
    json_t *runs = json_queries_keep(&call->queries, json_object());
    for (size_t i = 0; i < COUNT(groups); i++) {
        RunPage page;
        if (!run_history_page(call, &(RunFilter){groups[i], .limit = NEWEST_RUNS}, &page))
            return call_failed_to(call, "read the history of runs");
        EACH(j, page.runs)
            json_object_set(runs, row_text(page.runs.items[j], "id"), page.runs.items[j]);
    }
    return JSON_OBJECT({"runs", json_incref(runs)});
}

/* A cursor is the start and the id of the last run of a page. */
static const char *cursor_text(Arena *arena, const json_t *run)
{
    return text_format(arena, "%" PRId64 "_%s", row_integer(run, "started_at"),
                       row_text(run, "id"));
}

static void read_cursor(Call *call, const char *cursor, RunFilter *filter)
{
    size_t length = strcspn(cursor, "_");
    if (cursor[length] &&
        text_to_integer(text_copy_bytes(call->arena, cursor, length), &filter->before_ms))
        filter->before_id = cursor + length + 1;
    else
        call_refuse(call, HTTP_BAD_REQUEST, "'before' must be the 'next' of an earlier page");
}

static bool read_filter(Call *call, RunFilter *filter)
{
    const char *cursor = call_text(call, call->body, "before");
    int64_t limit = call_integer(call, call->body, "limit", RUNS_PER_PAGE);
    *filter = (RunFilter){call_text(call, call->body, "group"), call_text(call, call->body, "kind"),
                          call_text(call, call->body, "status"), .limit = (size_t)limit};
    if (cursor)
        read_cursor(call, cursor, filter);
    if (limit < 1 || limit > MOST_RUNS_PER_PAGE)
        call_refuse(call, HTTP_BAD_REQUEST, "'limit' must be from 1 to %d", MOST_RUNS_PER_PAGE);
    if (filter->group && !text_equal(filter->group, "changes") &&
        !text_equal(filter->group, "checks"))
        call_refuse(call, HTTP_BAD_REQUEST, "'group' must be 'changes' or 'checks'");
    return !call->diags->errors;
}

static json_t *api_history(Call *call)
{
    RunFilter filter;
    RunPage page;
    if (!read_filter(call, &filter))
        return NULL;
    if (!run_history_page(call, &filter, &page))
        return call_failed_to(call, "read the history of runs");
    json_t *runs = json_array();
    EACH(i, page.runs)
        json_array_append(runs, page.runs.items[i]);
    const char *next =
        page.has_more ? cursor_text(call->arena, page.runs.items[page.runs.count - 1]) : NULL;
    return JSON_OBJECT({"runs", runs}, {"next", json_text(next)},
                       {"kinds", json_strings(&page.kinds)});
}

/* The statement that it is waiting for, if the server lets us see that. */
static json_t *read_progress(Call *call)
{
    return json_queries_row(
        &call->queries, SQL_FORMAT(call->arena,
                                   "SELECT query_id, elapsed AS seconds, read_rows, written_rows,\n"
                                   "  total_rows_approx AS total_rows, memory_usage AS memory\n"
                                   "FROM system.processes WHERE startsWith(query_id, ?)\n"
                                   "ORDER BY elapsed DESC LIMIT 1",
                                   TEXT(lock_query_prefix(call->arena, call->name))));
}

static json_t *api_run(Call *call)
{
    int64_t after = call_integer(call, call->body, "after", 0);
    json_t *run = call->diags->errors ? NULL : run_history_find(call, call->name);
    json_t *events = run ? run_history_events(call, call->name, after) : NULL;
    if (call->queries.reply.failure)
        return call_failed_to(call, "read the run");
    if (!run)
        return call->diags->errors
                   ? NULL
                   : call_refuse(call, HTTP_NOT_FOUND, "there is no run '%s'", call->name);
    bool is_running = text_equal(row_text(run, "status"), "running");
    return JSON_OBJECT(
        {"run", json_incref(run)}, {"events", json_incref(events)},
        {"progress", json_or_null(json_incref(is_running ? read_progress(call) : NULL))});
}

static json_t *api_statement(Call *call)
{
    int64_t sequence = call_integer(call, call->body, "sequence", 0);
    json_t *rows = run_history_statement(call, call->name, sequence);
    if (!rows)
        return call_failed_to(call, "read the statement");
    const char *sql = row_text(json_array_get(rows, 0), "sql");
    if (!sql)
        return call_refuse(call, HTTP_NOT_FOUND, "that statement is not in the history");
    return JSON_OBJECT({"sql", highlight_json(call->arena, sql)});
}

static void note_standing(Call *call, Diag *diag, const json_t *run)
{
    int64_t left_ms = run_presumed_failed_ms(call) - row_integer(run, "silent_ms");
    const char *status = row_text(run, "status");
    if (text_equal(status, "running") || text_equal(status, "unresponsive"))
        diag_note(diag, NOWHERE, "that run is %s; if it stays silent, it is presumed failed in %s",
                  status, duration_text(call->arena, left_ms));
}

/* A database has one writer at a time, so any run that holds its lock is in the way. */
json_t *call_launch(Call *call, const Strings *words, Strings unshown)
{
    const char *approved = call_text(call, call->body, "approved");
    if (call->diags->errors)
        return NULL;
    PUSH(call->arena, unshown, "--events");
    if (approved)
        PUSH(call->arena, unshown, text_format(call->arena, "--approved=%s", approved));
    LockState lock;
    call->queries.reply = lock_read(call->queries.client, call->arena, call->database, &lock);
    if (call->queries.reply.failure)
        return call_failed_to(call, "look at the lock");
    if (lock.is_held) {
        lock_report_held(call->diags, call->database, &lock);
        Diag *diag = call->diags->list.items[call->diags->list.count - 1];
        note_standing(call, diag,
                      lock.owner.run_id ? run_history_find(call, lock.owner.run_id) : NULL);
        return NULL;
    }
    int64_t number =
        child_start(&call->server->child, call->diags, call->revision, words, &unshown);
    return number ? JSON_OBJECT({"number", json_integer((json_int_t)number)}) : NULL;
}

const Route run_routes[] = {
    {"runs", api_runs, NEEDS_WAREHOUSE, NULL},
    {"history", api_history, NEEDS_WAREHOUSE, "group kind status before limit"},
    {"runs/*", api_run, NEEDS_WAREHOUSE, "after"},
    {"runs/*/statement", api_statement, NEEDS_WAREHOUSE, "sequence"},
    {0},
};
