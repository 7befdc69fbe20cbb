#include "server/run_history.h"

#include "base/json.h"
#include "base/text.h"
#include "sql/quote.h"
#include "state/lock.h"
#include "state/records.h"

#include <stdlib.h>
#include <string.h>

enum {
    UNRESPONSIVE_AFTER_MS = 45 * 1000,
    DEFAULT_PRESUMED_FAILED_SECONDS = 10 * 60,
    /* A run records its outcome after it has released the lock, and beats only every 10 s. */
    CLOSING_MS = 20 * 1000,
    MOST_OPEN_RUNS = 1000,
};

#define SCHEDULED_KIND "scheduled audit"

static const char *check_commands[] = {"test", "audit", "deployment audit"};
static const Strings checks = {check_commands, COUNT(check_commands), COUNT(check_commands)};

/* Must come before `table`. */
static bool read_prefixes(Call *call)
{
    call->queries.reply =
        prefixes_read(call->queries.client, call->arena, call->database, &call->prefixes);
    return !call->queries.reply.failure;
}

static Sql table(const Call *call, MetadataTable which)
{
    return SQL_FORMAT(call->arena, "?.?", NAME(call->database),
                      NAME(metadata_name(call->prefixes, which)));
}

int64_t run_presumed_failed_ms(const Call *call)
{
    return 1000 * value_integer(
                      config_setting(call->manifest->config, "defaults.run_presumed_failed_after"),
                      "", DEFAULT_PRESUMED_FAILED_SECONDS);
}

/* `rest` follows FROM. */
static Sql ended_sql(const Call *call, Sql rest)
{
    return SQL_FORMAT(call->arena,
                      "SELECT invocation_id AS id, command, mode, outcome AS status, duration_ms,\n"
                      "  toUnixTimestamp64Milli(run.started_at) AS started_at, deployment_id,\n"
                      "  error_message AS error FROM ? AS run ?",
                      table(call, INVOCATIONS_TABLE), rest);
}

static Sql signs_sql(const Call *call, Sql condition)
{
    return SQL_FORMAT(
        call->arena,
        "WITH anyIf(payload_json, event_kind = 'run_started') AS start,\n"
        "  anyIf(payload_json, event_kind = 'run_completed') AS end,\n"
        "  toUnixTimestamp64Milli(max(emitted_at)) AS last\n"
        "SELECT invocation_id AS id, JSONExtractString(start, 'command') AS command,\n"
        "  JSONExtractString(start, 'displayCommand') AS display_command,\n"
        "  JSONExtractString(start, 'mode') AS mode, JSONExtractString(end, 'outcome') AS status,\n"
        "  JSONExtract(start, 'deploymentId', 'Nullable(String)') AS deployment_id,\n"
        "  JSONExtract(start, 'checkName', 'Nullable(String)') AS check_name,\n"
        "  JSONExtract(end, 'errorMessage', 'Nullable(String)') AS error,\n"
        "  JSONExtractInt(start, 'processId') AS pid, JSONExtractString(start, 'machine') AS "
        "machine,\n"
        "  JSONExtractUInt(start, 'totalStatements') AS total_steps,\n"
        "  countIf(event_kind = 'statement_completed') AS done_steps,\n"
        "  toUnixTimestamp64Milli(min(emitted_at)) AS started_at, last - started_at AS "
        "duration_ms,\n"
        "  toUnixTimestamp64Milli(now64(3)) - last AS silent_ms\n"
        "FROM ? WHERE ? GROUP BY id",
        table(call, EVENTS_TABLE), condition);
}

/* A run of another tool leaves no id in its lock. */
static bool holds_lock(const json_t *run, const LockStates *locks)
{
    EACH(i, *locks) {
        const char *holder = locks->items[i].owner.run_id;
        if (holder ? text_equal(holder, row_text(run, "id")) : row_integer(run, "pid") == 0)
            return true;
    }
    return false;
}

/* On this machine its process tells. Elsewhere, a lock that has been taken from it does. */
static bool is_gone(Arena *arena, const json_t *run, bool has_lock)
{
    LockOwner process = {.pid = row_integer(run, "pid"), .machine = row_text(run, "machine")};
    if (lock_owner_is_here(arena, &process) && !lock_owner_is_running(arena, &process))
        return true;
    return process.pid && row_integer(run, "done_steps") > 0 && !has_lock &&
           row_integer(run, "silent_ms") >= CLOSING_MS;
}

/* A run without an outcome is judged anew each time, so a late sign of life revives it. */
static void judge(const Call *call, json_t *run, const LockStates *locks)
{
    bool has_lock = holds_lock(run, locks);
    int64_t silent_ms = row_integer(run, "silent_ms");
    const char *status = is_gone(call->arena, run, has_lock)        ? "killed"
                         : silent_ms < UNRESPONSIVE_AFTER_MS        ? "running"
                         : silent_ms < run_presumed_failed_ms(call) ? "unresponsive"
                                                                    : "presumed_failed";
    JSON_SET(run, {"status", json_text(status)}, {"holds_lock", json_boolean(has_lock)});
    if (text_equal(status, "running"))
        JSON_SET(run, {"duration_ms", json_integer(row_integer(run, "duration_ms") + silent_ms)});
}

/* Puts the runs whose events meet `condition` into `runs`, by id. Their final records must be read
 * after this, or one that has just ended would pass for killed. */
static bool read_signs(Call *call, json_t *runs, Sql condition)
{
    json_t *signs = json_queries_rows_if_any(&call->queries, signs_sql(call, condition));
    LockStates locks = {0};
    if (json_array_size(signs) > 0)
        call->queries.reply =
            lock_read_all(call->queries.client, call->arena, call->database, &locks);
    for (size_t i = 0; i < json_array_size(signs); i++) {
        json_t *run = json_array_get(signs, i);
        if (!*row_text(run, "status"))
            judge(call, run, &locks);
        json_object_del(run, "pid");
        json_object_del(run, "machine");
        json_object_set(runs, row_text(run, "id"), run);
    }
    return !call->queries.reply.failure;
}

/* A run's final record beats its events. */
static void take_records(json_t *runs, const json_t *ended)
{
    for (size_t i = 0; i < json_array_size(ended); i++) {
        json_t *run = json_array_get(ended, i), *known = json_object_get(runs, row_text(run, "id"));
        if (known)
            json_object_update(known, run);
        else
            json_object_set(runs, row_text(run, "id"), run);
    }
}

json_t *run_history_find(Call *call, const char *id)
{
    Sql is_it = SQL_FORMAT(call->arena, "invocation_id = ?", TEXT(id));
    json_t *runs = json_queries_keep(&call->queries, json_object());
    if (!read_prefixes(call) || !read_signs(call, runs, is_it))
        return NULL;
    json_t *ended = json_queries_rows_if_any(
        &call->queries, ended_sql(call, SQL_FORMAT(call->arena, "WHERE ?", is_it)));
    take_records(runs, ended);
    return ended ? json_object_get(runs, id) : NULL;
}

/* The kind of a run, and the filter, are each said twice: for final records in SQL, and for the few
 * runs that have none in C. */
#define KIND_SQL "if(ifNull(mode, '') = 'scheduled', '" SCHEDULED_KIND "', toString(command))"

static const char *kind_of(const json_t *run)
{
    return text_equal(row_text(run, "mode"), "scheduled") ? SCHEDULED_KIND
                                                          : row_text(run, "command");
}

static Sql filter_sql(Arena *arena, const RunFilter *filter)
{
    SqlBuf sql = {.arena = arena};
    SQL(&sql, "WHERE ?", LITERAL("1"));
    if (filter->group)
        SQL(&sql, " AND command ?IN (?)", LITERAL_IF(!text_equal(filter->group, "checks"), "NOT "),
            sql_texts(arena, &checks));
    if (filter->kind)
        SQL(&sql, " AND " KIND_SQL " = ?", TEXT(filter->kind));
    if (filter->status)
        SQL(&sql, " AND outcome = ?", TEXT(filter->status));
    if (filter->before_id)
        SQL(&sql, " AND (started_at, id) < (?, ?)", NUMBER(filter->before_ms),
            TEXT(filter->before_id));
    SQL(&sql, " ORDER BY started_at DESC, id DESC LIMIT ?", NUMBER((int64_t)filter->limit + 1));
    return sql_built(&sql);
}

/* Negative if `run` is listed before the one with that start and id. */
static int compare_with(const json_t *run, int64_t started_ms, const char *id)
{
    int64_t own_ms = row_integer(run, "started_at");
    return own_ms == started_ms ? strcmp(id, row_text(run, "id")) : own_ms > started_ms ? -1 : 1;
}

static int newest_first(const void *left, const void *right)
{
    const json_t *other = *(json_t *const *)right;
    return compare_with(*(json_t *const *)left, row_integer(other, "started_at"),
                        row_text(other, "id"));
}

static bool passes(const json_t *run, const RunFilter *filter)
{
    bool is_check = strings_contain(&checks, row_text(run, "command"));
    return (!filter->group || is_check == text_equal(filter->group, "checks")) &&
           (!filter->kind || text_equal(filter->kind, kind_of(run))) &&
           (!filter->status || text_equal(filter->status, row_text(run, "status"))) &&
           (!filter->before_id || compare_with(run, filter->before_ms, filter->before_id) > 0);
}

static bool read_kinds(Call *call, Strings *kinds)
{
    json_t *rows = json_queries_rows_if_any(
        &call->queries, SQL_FORMAT(call->arena, "SELECT DISTINCT " KIND_SQL " AS kind FROM ?",
                                   table(call, INVOCATIONS_TABLE)));
    for (size_t i = 0; i < json_array_size(rows); i++)
        PUSH(call->arena, *kinds, row_text(json_array_get(rows, i), "kind"));
    return rows != NULL;
}

/* The table of final records is made only when the first run ends. */
static bool read_open_runs(Call *call, json_t *runs, bool has_records)
{
    Sql unrecorded =
        has_records
            ? SQL_FORMAT(call->arena, " AND invocation_id NOT IN (SELECT invocation_id FROM ?)",
                         table(call, INVOCATIONS_TABLE))
            : LITERAL("");
    return read_signs(
        call, runs,
        SQL_FORMAT(
            call->arena,
            "invocation_id IN (SELECT invocation_id FROM ? WHERE event_kind = 'run_started'?\n"
            "  ORDER BY emitted_at DESC LIMIT ?)",
            table(call, EVENTS_TABLE), unrecorded, NUMBER(MOST_OPEN_RUNS)));
}

static bool read_ended_runs(Call *call, json_t *runs, const RunFilter *filter)
{
    Arena *arena = call->arena;
    json_t *ended =
        json_queries_rows_if_any(&call->queries, ended_sql(call, filter_sql(arena, filter)));
    Strings ids = {0};
    for (size_t i = 0; i < json_array_size(ended); i++)
        PUSH(arena, ids, row_text(json_array_get(ended, i), "id"));
    if (ids.count > 0)
        read_signs(call, runs, SQL_FORMAT(arena, "invocation_id IN (?)", sql_texts(arena, &ids)));
    take_records(runs, ended);
    return !call->queries.reply.failure;
}

bool run_history_page(Call *call, const RunFilter *filter, RunPage *page)
{
    *page = (RunPage){0};
    json_t *runs = json_queries_keep(&call->queries, json_object()), *run;
    if (!read_prefixes(call) || !read_kinds(call, &page->kinds) ||
        !read_open_runs(call, runs, page->kinds.count > 0) || !read_ended_runs(call, runs, filter))
        return false;
    const char *id;
    json_object_foreach(runs, id, run) {
        strings_add_once(call->arena, &page->kinds, kind_of(run));
        if (passes(run, filter))
            PUSH(call->arena, page->runs, run);
    }
    if (page->runs.count > 1)
        qsort((void *)page->runs.items, page->runs.count, sizeof(json_t *), newest_first);
    page->has_more = page->runs.count > filter->limit;
    if (page->has_more)
        page->runs.count = filter->limit;
    return true;
}

json_t *run_history_events(Call *call, const char *id, int64_t after)
{
    json_t *rows = json_queries_rows_if_any(
        &call->queries,
        SQL_FORMAT(call->arena,
                   "SELECT sequence, event_kind AS event, step_id AS stepId, phase, payload_json,\n"
                   "  toUnixTimestamp64Milli(emitted_at) AS at\n"
                   "FROM ? WHERE invocation_id = ? AND sequence > ? ORDER BY sequence",
                   table(call, EVENTS_TABLE), TEXT(id), NUMBER(after)));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_t *payload = json_loads(row_text(row, "payload_json"), 0, NULL);
        json_object_del(row, "payload_json");
        json_object_update_missing(row, payload);
        json_decref(payload);
    }
    return rows;
}

json_t *run_history_statement(Call *call, const char *id, int64_t sequence)
{
    if (!read_prefixes(call))
        return NULL;
    return json_queries_rows_if_any(
        &call->queries,
        SQL_FORMAT(call->arena,
                   "SELECT sql FROM ? WHERE invocation_id = ? AND statement_sequence = ? LIMIT 1",
                   table(call, STATEMENTS_TABLE), TEXT(id), NUMBER(sequence)));
}
