/* Runs, from the history in the warehouse, wherever they were started. */
#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/metadata.h"
#include "server/api.h"
#include "server/documents.h"
#include "server/state.h"
#include "sql/quote.h"
#include "state/lock.h"
#include "state/records.h"

#include <inttypes.h>

enum { UNRESPONSIVE_AFTER_MS = 45 * 1000, DEFAULT_PRESUMED_FAILED_SECONDS = 10 * 60 };

#define MOST_RUNS "100"
#define MOST_SCHEDULED_RUNS "25"

/* Must come before `table`. If it fails, `call->reading` says why. */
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

static int64_t presumed_failed_ms(const Call *call)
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
        "  JSONExtract(end, 'errorMessage', 'Nullable(String)') AS error,\n"
        "  JSONExtractUInt(start, 'totalStatements') AS total_steps,\n"
        "  countIf(event_kind = 'statement_completed') AS done_steps,\n"
        "  toUnixTimestamp64Milli(min(emitted_at)) AS started_at, last - started_at AS "
        "duration_ms,\n"
        "  toUnixTimestamp64Milli(now64(3)) - last AS silent_ms\n"
        "FROM ? WHERE ? GROUP BY id",
        table(call, EVENTS_TABLE), condition);
}

/* A run without an outcome is judged by its last sign of life, so a late one revives it. */
static void judge(const Call *call, json_t *run)
{
    const char *outcome = row_text(run, "status");
    if (outcome && *outcome)
        return;
    int64_t silent_ms = row_integer(run, "silent_ms");
    const char *status = silent_ms < UNRESPONSIVE_AFTER_MS      ? "running"
                         : silent_ms < presumed_failed_ms(call) ? "unresponsive"
                                                                : "presumed_failed";
    json_object_set_new(run, "status", json_string(status));
    if (silent_ms < UNRESPONSIVE_AFTER_MS)
        json_object_set_new(run, "duration_ms",
                            json_integer(row_integer(run, "duration_ms") + silent_ms));
}

/* An object by id, which belongs to the reading. A run's final record beats its events. */
static json_t *merge(Call *call, const json_t *signs, const json_t *ended)
{
    json_t *runs = page_queries_keep(&call->queries, json_object());
    for (size_t i = 0; i < json_array_size(signs); i++) {
        json_t *run = json_array_get(signs, i);
        judge(call, run);
        json_object_set(runs, row_text(run, "id"), run);
    }
    for (size_t i = 0; i < json_array_size(ended); i++) {
        json_t *run = json_array_get(ended, i), *known = json_object_get(runs, row_text(run, "id"));
        if (known)
            json_object_update(known, run);
        else
            json_object_set(runs, row_text(run, "id"), run);
    }
    return runs;
}

/* `select` must end where a condition can be added, and `is_scheduled` tell the kinds apart. */
static Sql newest(Arena *arena, Sql select, Sql is_scheduled, Sql time)
{
    return SQL_FORMAT(arena,
                      "(? AND NOT (?) ORDER BY ? DESC LIMIT " MOST_RUNS ")\n"
                      "UNION ALL (? AND (?) ORDER BY ? DESC LIMIT " MOST_SCHEDULED_RUNS ")",
                      select, is_scheduled, time, select, is_scheduled, time);
}

/* In no particular order. */
static json_t *api_runs(Call *call)
{
    Arena *arena = call->arena;
    if (!read_prefixes(call))
        return call_failed_to(call, "read the history of runs");
    json_t *ended = page_queries_rows_if_any(
        &call->queries, newest(arena, ended_sql(call, LITERAL("WHERE 1")),
                               LITERAL("ifNull(mode, '') = 'scheduled'"), LITERAL("started_at")));
    Sql started = newest(
        arena,
        SQL_FORMAT(arena, "SELECT invocation_id FROM ? WHERE event_kind = 'run_started'",
                   table(call, EVENTS_TABLE)),
        LITERAL("JSONExtractString(payload_json, 'mode') = 'scheduled'"), LITERAL("emitted_at"));
    Sql sql = signs_sql(call, SQL_FORMAT(arena, "invocation_id IN (?)", started));
    json_t *signs = ended ? page_queries_rows_if_any(&call->queries, sql) : NULL;
    if (!signs)
        return call_failed_to(call, "read the history of runs");
    return JSON_OBJECT({"runs", json_incref(merge(call, signs, ended))});
}

/* NULL if it is unknown, or if the reading failed. */
static json_t *find_run(Call *call, const char *id)
{
    if (!read_prefixes(call))
        return NULL;
    Sql is_it = SQL_FORMAT(call->arena, "invocation_id = ?", TEXT(id));
    json_t *signs = page_queries_rows_if_any(&call->queries, signs_sql(call, is_it));
    Sql sql = ended_sql(call, SQL_FORMAT(call->arena, "WHERE ?", is_it));
    json_t *ended = signs ? page_queries_rows_if_any(&call->queries, sql) : NULL;
    return ended ? json_object_get(merge(call, signs, ended), id) : NULL;
}

static json_t *read_events(Call *call, int64_t after)
{
    json_t *rows = page_queries_rows_if_any(
        &call->queries,
        SQL_FORMAT(call->arena,
                   "SELECT sequence, event_kind AS event, step_id AS stepId, phase, payload_json,\n"
                   "  toUnixTimestamp64Milli(emitted_at) AS at\n"
                   "FROM ? WHERE invocation_id = ? AND sequence > ? ORDER BY sequence",
                   table(call, EVENTS_TABLE), TEXT(call->name), NUMBER(after)));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        json_t *payload = json_loads(row_text(row, "payload_json"), 0, NULL);
        json_object_del(row, "payload_json");
        json_object_update_missing(row, payload);
        json_decref(payload);
    }
    return rows;
}

/* The statement that it is waiting for, if the server lets us see that. */
static json_t *read_progress(Call *call)
{
    return page_queries_row(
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
    json_t *run = call->diags->errors ? NULL : find_run(call, call->name);
    json_t *events = run ? read_events(call, after) : NULL;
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
    if (!read_prefixes(call))
        return call_failed_to(call, "read the statement");
    json_t *rows = page_queries_rows_if_any(
        &call->queries,
        SQL_FORMAT(call->arena,
                   "SELECT sql FROM ? WHERE invocation_id = ? AND statement_sequence = ? LIMIT 1",
                   table(call, STATEMENTS_TABLE), TEXT(call->name), NUMBER(sequence)));
    if (!rows)
        return call_failed_to(call, "read the statement");
    const char *sql = row_text(json_array_get(rows, 0), "sql");
    if (!sql)
        return call_refuse(call, HTTP_NOT_FOUND, "that statement is not in the history");
    return JSON_OBJECT({"sql", highlight_json(call->arena, sql)});
}

static void note_standing(Call *call, Diag *diag, const json_t *run)
{
    int64_t left_ms = presumed_failed_ms(call) - row_integer(run, "silent_ms");
    const char *status = row_text(run, "status");
    if (text_equal(status, "running") || text_equal(status, "unresponsive"))
        diag_note(diag, NOWHERE, "that run is %s; if it stays silent, it is presumed failed in %s",
                  status, duration_text(call->arena, left_ms));
}

/* A database has one writer at a time, so any run that holds its lock is in the way. */
json_t *call_launch(Call *call, const Strings *words, const Strings *unshown)
{
    LockState lock;
    call->queries.reply = lock_read(call->queries.client, call->arena, call->database, &lock);
    if (call->queries.reply.failure)
        return call_failed_to(call, "look at the lock");
    if (lock.is_held) {
        lock_report_held(call->diags, call->database, &lock);
        Diag *diag = call->diags->list.items[call->diags->list.count - 1];
        note_standing(call, diag, lock.owner.run_id ? find_run(call, lock.owner.run_id) : NULL);
        return NULL;
    }
    int64_t number = child_start(&call->server->child, call->diags, call->revision, words, unshown);
    return number ? JSON_OBJECT({"number", json_integer((json_int_t)number)}) : NULL;
}

const Route run_routes[] = {
    {"runs", api_runs, NEEDS_WAREHOUSE, NULL},
    {"runs/*", api_run, NEEDS_WAREHOUSE, "after"},
    {"runs/*/statement", api_statement, NEEDS_WAREHOUSE, "sequence"},
    {0},
};
