#include "state/run_log.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/metadata.h"
#include "clickhouse/codes.h"
#include "sql/quote.h"
#include "state/lock.h"
#include "state/records.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FLUSH_EVERY_MS = 1000, WRITE_TIMEOUT_MS = 10 * 1000, LARGEST_PAYLOAD = 16 * 1024 };

const char *const outcome_names[] = {"succeeded", "failed", "cancelled"};
const char *const run_mode_names[] = {"direct", "virtual_environment"};

Outcome outcome_of_stop(const Diags *diags)
{
    const Diag *error = diags_first_error(diags);
    bool was_declined = error && text_equal(error->code, CODE_NOT_APPROVED);
    return was_declined || interrupt_requested() ? OUTCOME_CANCELLED : OUTCOME_FAILED;
}

int outcome_exit_code(Outcome outcome)
{
    if (outcome == OUTCOME_SUCCEEDED)
        return EXIT_SUCCESS;
    return interrupt_requested() ? EXIT_INTERRUPTED : EXIT_FAILURE;
}

/* A row carries its age, not a time: only the warehouse's clock goes into history. */
#define AGO(milliseconds) "now64(3) - toIntervalMillisecond(" milliseconds ")"

typedef struct {
    MetadataTable table;
    const char *columns; /* of the rows that we send, with their types */
    Sql names;           /* the same, without */
    Sql time_columns;    /* of the table */
    Sql times;           /* their values */
} RowLayout;

static const RowLayout events_layout = {
    EVENTS_TABLE,
    "invocation_id String, sequence UInt64, event_kind String, step_id Nullable(String), "
    "phase Nullable(String), payload_json String",
    LITERAL("invocation_id, sequence, event_kind, step_id, phase, payload_json"),
    LITERAL("emitted_at"), LITERAL(AGO("age"))};

static const RowLayout statements_layout = {
    STATEMENTS_TABLE,
    "invocation_id String, statement_sequence UInt64, step_id String, phase String, intent String, "
    "sql String, sql_sha256 String, workflow_sha256 String",
    LITERAL("invocation_id, statement_sequence, step_id, phase, intent, sql, sql_sha256, "
            "workflow_sha256"),
    LITERAL("workflow_revision, recorded_at"), LITERAL("1, " AGO("age"))};

static const RowLayout invocations_layout = {
    INVOCATIONS_TABLE,
    "invocation_id String, project_identity String, target_identity String, command String, "
    "mode Nullable(String), outcome String, exit_code Int32, materialized_outcome "
    "Nullable(String), "
    "workflow_id Nullable(String), selected_node_count UInt64, duration_ms UInt64, "
    "error_message Nullable(String), summary_json String, tool_version String, deployment_id "
    "Nullable(String)",
    LITERAL("invocation_id, project_identity, target_identity, command, mode, outcome, exit_code, "
            "materialized_outcome, workflow_id, selected_node_count, duration_ms, error_message, "
            "summary_json, tool_version, deployment_id"),
    LITERAL("started_at, completed_at"), LITERAL(AGO("age + duration_ms") ", " AGO("age"))};

static const RowLayout results_layout = {
    RESULTS_TABLE,
    "result_id String, invocation_id String, node_kind String, node_name String, "
    "binding_key String, definition_fingerprint String, execution_fingerprint String, "
    "target_identity String, trigger String, cadence_seconds Nullable(UInt64), "
    "warmup_seconds UInt64, status String, severity Nullable(String), failure_count UInt64, "
    "payload_json String, error_message Nullable(String), slot Nullable(Int64)",
    LITERAL(
        "result_id, invocation_id, node_kind, node_name, binding_key, definition_fingerprint, "
        "execution_fingerprint, target_identity, trigger, cadence_seconds, warmup_seconds, status, "
        "severity, failure_count, payload_json, error_message"),
    LITERAL("scheduled_for, completed_at"), LITERAL("fromUnixTimestamp64Milli(slot), " AGO("age"))};

RunLog run_log_open(Diags *diags, const Config *config, const char *command)
{
    return (RunLog){.diags = diags,
                    .config = config,
                    .command = command,
                    .id = random_uuid(diags->arena),
                    .started_ms = clock_ms(),
                    .flushed_ms = clock_ms() - FLUSH_EVERY_MS,
                    .events = json_array(),
                    .statements = json_array(),
                    .results = json_array()};
}

static void add_row(const RunLog *run_log, json_t *rows, json_t *row)
{
    json_object_set_new(row, "invocation_id", json_text(run_log->id));
    json_object_set_new(row, "at", json_integer(clock_ms()));
    json_array_append_new(rows, row);
}

static const char *bounded(Arena *arena, const char *json)
{
    if (strlen(json) <= LARGEST_PAYLOAD)
        return json;
    return text_format(arena, "{\"original_bytes\":%zu,\"payload_truncated\":true}", strlen(json));
}

void run_log_event(RunLog *run_log, const char *kind, const Step *step, json_t *fields)
{
    Arena scratch = {0};
    const char *step_id = step ? step->id : NULL, *phase = step ? phase_names[step->phase] : NULL;
    json_int_t sequence = (json_int_t)++run_log->sequence;
    JSON_SET(fields, {"event", json_text(kind)}, {"invocationId", json_text(run_log->id)},
             {"sequence", json_integer(sequence)}, {"stepId", json_text(step_id)},
             {"phase", json_text(phase)});
    bool is_start = text_equal(kind, "run_started");
    if (is_start)
        JSON_SET(fields, {"processId", json_integer(getpid())},
                 {"machine", json_text(lock_machine_here(&scratch))});
    const char *line = json_to_line(&scratch, fields);
    if (run_log->on_event)
        run_log->on_event(line);
    add_row(run_log, run_log->events,
            JSON_OBJECT({"sequence", json_integer(sequence)}, {"event_kind", json_text(kind)},
                        {"step_id", json_text(step_id)}, {"phase", json_text(phase)},
                        {"payload_json", json_text(is_start ? line : bounded(&scratch, line))}));
    arena_free(&scratch);
}

void run_log_statement(RunLog *run_log, const Statement *statement, size_t sequence)
{
    Arena scratch = {0};
    const char *sql = statement_text(&scratch, statement);
    add_row(run_log, run_log->statements,
            JSON_OBJECT({"statement_sequence", json_integer((json_int_t)sequence)},
                        {"step_id", json_text(statement->step.id)},
                        {"phase", json_text(phase_names[statement->step.phase])},
                        {"intent", json_text(statement_intent(statement))}, {"sql", json_text(sql)},
                        {"sql_sha256", json_text(hash_text(&scratch, sql))},
                        {"workflow_sha256", json_text(run_log->workflow_hash)}));
    arena_free(&scratch);
}

/* A payload that is too large keeps only its counts. */
static const char *bounded_payload(Arena *arena, json_t *payload)
{
    static const char *const counts[] = {"missing_count", "unexpected_count"};
    json_t *kept = json_loads(bounded(arena, json_to_line(arena, json_incref(payload))), 0, NULL);
    for (size_t i = 0; i < COUNT(counts); i++)
        json_object_set(kept, counts[i], json_object_get(payload, counts[i]));
    json_decref(payload);
    return json_to_line(arena, kept);
}

void run_log_result(RunLog *run_log, const CheckResult *record)
{
    Arena scratch = {0};
    add_row(run_log, run_log->results,
            JSON_OBJECT(
                {"result_id", json_text(random_uuid(&scratch))},
                {"node_kind", json_text(record->kind)}, {"node_name", json_text(record->name)},
                {"binding_key", json_text(record->identity.binding)},
                {"definition_fingerprint", json_text(record->identity.definition)},
                {"execution_fingerprint", json_text(record->identity.execution)},
                {"target_identity", json_text(run_log->config->database)},
                {"trigger", json_text(record->trigger)},
                {"slot", json_count(record->slot_ms ? record->slot_ms : -1)},
                {"cadence_seconds", json_count(record->every_seconds ? record->every_seconds : -1)},
                {"warmup_seconds", json_integer((json_int_t)record->warmup_seconds)},
                {"status", json_text(verdict_names[record->verdict])},
                {"severity", json_text(record->severity)},
                {"failure_count", json_integer((json_int_t)record->failures)},
                {"payload_json", json_text(bounded_payload(&scratch, record->payload))},
                {"error_message", json_text(record->error)}));
    arena_free(&scratch);
}

static bool went_well(RunLog *run_log, Arena *arena, MetadataTable table, Reply reply)
{
    if (!reply.failure)
        return true;
    PUSH(run_log->diags->arena, run_log->failed, metadata_stem(table));
    if (!run_log->has_warned)
        diag_warning(run_log->diags, CODE_NOT_RECORDED, NOWHERE,
                     "this run is missing from the history in '%s': %s",
                     metadata_name(run_log->prefixes, table),
                     message_without_echo(arena, reply.message));
    run_log->has_warned = true;
    return false;
}

static bool send_to(RunLog *run_log, Client *client, Arena *arena, MetadataTable table, Sql sql)
{
    static Setting at_once = {"async_insert", "0"};
    Request request = {.sql = sql, .settings = {&at_once, 1, 1}, .timeout_ms = WRITE_TIMEOUT_MS};
    return went_well(run_log, arena, table, client_send(client, arena, &request));
}

/* A guess could put a table of ours in SQLTide's database, which would then count as ours. */
static bool learn_prefixes(RunLog *run_log, Client *client, Arena *arena, MetadataTable table)
{
    if (run_log->catalog)
        run_log->prefixes = run_log->catalog->prefixes;
    run_log->knows_prefixes =
        run_log->knows_prefixes || run_log->catalog ||
        went_well(run_log, arena, table,
                  prefixes_read(client, arena, run_log->config->database, &run_log->prefixes));
    return run_log->knows_prefixes;
}

static bool make_table(RunLog *run_log, Client *client, Arena *arena, MetadataTable table)
{
    if (!learn_prefixes(run_log, client, arena, table))
        return false;
    if (strings_contain(&run_log->created, metadata_stem(table)) ||
        (run_log->catalog && catalog_metadata(run_log->catalog, table)))
        return true;
    PUSH(run_log->diags->arena, run_log->created, metadata_stem(table));
    return send_to(run_log, client, arena, table,
                   metadata_create_sql(arena, run_log->catalog ? &run_log->catalog->topology : NULL,
                                       run_log->config->database, run_log->prefixes, table));
}

/* Empties `rows`, whether or not they could be written. A table that failed once is left alone. */
static void write_rows(RunLog *run_log, Client *client, const RowLayout *layout, json_t *rows)
{
    Arena scratch = {0};
    if (json_array_size(rows) > 0 &&
        !strings_contain(&run_log->failed, metadata_stem(layout->table)) &&
        make_table(run_log, client, &scratch, layout->table)) {
        SqlBuf sql = {.arena = &scratch};
        SQL(&sql, "INSERT INTO ?.? (?, ?) SELECT ?, ? FROM input(?) FORMAT JSONEachRow\n",
            NAME(run_log->config->database), NAME(metadata_name(run_log->prefixes, layout->table)),
            layout->names, layout->time_columns, layout->names, layout->times,
            TEXT(text_format(&scratch, "%s, age Int64", layout->columns)));
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_t *row = json_array_get(rows, i);
            json_object_set_new(
                row, "age",
                json_integer(clock_ms() - json_integer_value(json_object_get(row, "at"))));
            json_object_del(row, "at");
            sql_add_row(&sql, row);
        }
        send_to(run_log, client, &scratch, layout->table, sql_built(&sql));
    }
    json_array_clear(rows);
    arena_free(&scratch);
}

static void flush(RunLog *run_log, Client *client)
{
    write_rows(run_log, client, &events_layout, run_log->events);
    write_rows(run_log, client, &statements_layout, run_log->statements);
    write_rows(run_log, client, &results_layout, run_log->results);
    run_log->flushed_ms = clock_ms();
}

void run_log_flush_if_due(RunLog *run_log, Client *client)
{
    if (clock_ms() - run_log->flushed_ms >= FLUSH_EVERY_MS)
        flush(run_log, client);
}

static json_t *invocation_row(const RunLog *run_log, const RunEnd *ending)
{
    Arena *arena = run_log->diags->arena;
    const char *summary = ending->summary ? json_to_line(arena, ending->summary) : "{}";
    return JSON_OBJECT(
        {"project_identity", json_text(run_log->config->name)},
        {"target_identity", json_text(run_log->config->database)},
        {"command", json_text(run_log->command)}, {"mode", json_text(ending->mode)},
        {"outcome", json_text(outcome_names[ending->outcome])},
        {"exit_code", json_integer(ending->exit_code)},
        {"materialized_outcome", json_text(ending->materialized)},
        {"workflow_id", json_text(ending->mode ? run_log->id : NULL)},
        {"selected_node_count", json_integer((json_int_t)ending->model_count)},
        {"duration_ms", json_integer((json_int_t)(clock_ms() - run_log->started_ms))},
        {"error_message", json_text(ending->error)},
        {"summary_json", json_text(bounded(arena, summary))},
        {"tool_version", json_text(STB_VERSION)},
        {"deployment_id", json_text(run_log->deployment_id)});
}

/* Its notes say what the run has left behind. */
static json_t *error_details(const Diag *error)
{
    if (!error)
        return json_object();
    json_t *notes = json_array();
    EACH(i, error->notes)
        json_array_append_new(notes, json_text(error->notes.items[i].message));
    return JSON_OBJECT({"errorCode", json_text(error->code)}, {"errorNotes", notes},
                       {"errorHint", json_text(error->hint)});
}

void run_log_close(RunLog *run_log, Client *client, const RunEnd *ending)
{
    json_t *details = error_details(ending->error ? diags_first_error(run_log->diags) : NULL);
    run_log_event(run_log, "run_completed", NULL,
                  JSON_SET(details, {"outcome", json_text(outcome_names[ending->outcome])},
                           {"exitCode", json_integer(ending->exit_code)},
                           {"errorMessage", json_text(ending->error)}));
    json_t *invocations = json_array();
    add_row(run_log, invocations, invocation_row(run_log, ending));
    if (client) {
        flush(run_log, client);
        write_rows(run_log, client, &invocations_layout, invocations);
    }
    json_decref(invocations);
    json_decref(run_log->events);
    json_decref(run_log->statements);
    json_decref(run_log->results);
}
