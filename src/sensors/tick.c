#include "sensors/tick.h"

#include "base/interrupt.h"
#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "sensors/codes.h"

typedef struct {
    SensorRunner *runner;
    SensorStore *store;
    const Tick *tick;
    Map results; /* JSON text, by the key of each step that has succeeded */
    Map marks;   /* the keys of the steps that have a row */
} HandlerSteps;

bool sensor_runner_catch_up(SensorRunner *runner, SensorStore *store)
{
    SqlList *unwritten = &runner->unwritten;
    for (; unwritten->count > 0; unwritten->count--, unwritten->capacity--, unwritten->items++) {
        if (!sensor_store_write(store, unwritten->items[0]))
            return false;
    }
    arena_free(&runner->arena);
    *unwritten = (SqlList){0};
    return !store->has_failed;
}

void sensor_runner_close(SensorRunner *runner)
{
    sensor_host_stop(&runner->host);
    arena_free(&runner->arena);
}

static void write_now_or_later(SensorRunner *runner, SensorStore *store, MetadataTable table,
                               json_t *row)
{
    Sql sql = sensor_store_insertion(store, table, row);
    if (!sensor_store_write(store, sql))
        PUSH(&runner->arena, runner->unwritten, SQL_FORMAT(&runner->arena, "?", sql));
}

static void read_steps(HandlerSteps *steps)
{
    Rows rows = sensor_store_rows(
        steps->store, SENSOR_STEPS_TABLE, 3, LITERAL("step_key, status, result_json"),
        SQL_FORMAT(steps->store->arena, "WHERE sensor_name = ? AND event_id = ?",
                   TEXT(steps->runner->sensor->name), TEXT(steps->tick->event_id)));
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        map_put(&steps->marks, cells[0], cells[0]);
        if (text_equal(cells[1], "succeeded"))
            map_put(&steps->results, cells[0], cells[2] ? cells[2] : "null");
    }
}

static json_t *step_row(const HandlerSteps *steps, const Value *message)
{
    return JSON_OBJECT({"sensor_name", json_text(steps->runner->sensor->name)},
                       {"event_id", json_text(steps->tick->event_id)},
                       {"step_key", json_text(value_text(message, "step", ""))},
                       {"policy", json_text(value_text(message, "policy", ""))},
                       {"status", json_text(value_text(message, "status", ""))},
                       {"attempt", json_integer(steps->tick->attempt)},
                       {"result_json", json_text(value_text(message, "result", NULL))},
                       {"error_message", json_text(value_text(message, "error", NULL))});
}

static json_t *refusal(const HandlerSteps *steps, const char *key, const char *reason)
{
    return JSON_OBJECT(
        {"refusal", json_text(text_format(steps->store->arena,
                                          "step '%s' runs at most once, and %s", key, reason))});
}

/* Only a step that runs at most once leaves a row when it starts or fails. */
static json_t *answer_step(HandlerSteps *steps, const Value *message)
{
    const char *key = value_text(message, "step", ""), *status = value_text(message, "status", "");
    bool is_once = text_equal(value_text(message, "policy", ""), "at_most_once");
    if (!text_equal(status, "started")) {
        if (value_at(message, "result"))
            map_put(&steps->results, key, value_text(message, "result", "null"));
        if (is_once || value_at(message, "result"))
            write_now_or_later(steps->runner, steps->store, SENSOR_STEPS_TABLE,
                               step_row(steps, message));
        return json_object();
    }
    if (map_get(&steps->results, key) || !is_once)
        return JSON_OBJECT({"result", json_text(map_get(&steps->results, key))});
    if (map_get(&steps->marks, key))
        return refusal(steps, key, "has been tried");
    if (!sensor_store_insert(steps->store, SENSOR_STEPS_TABLE, step_row(steps, message)))
        return refusal(steps, key, "its start could not be recorded");
    map_put(&steps->marks, key, key);
    return json_object();
}

static json_t *tick_row(const SensorStore *store, const Sensor *sensor, const Tick *tick)
{
    bool has_ended = !text_equal(tick->status, "started");
    return JSON_OBJECT(
        {"tick_id", json_text(tick->id)}, {"sensor_name", json_text(sensor->name)},
        {"definition_fingerprint", json_text(sensor->fingerprint)},
        {"kind", json_text(tick->event_id ? "event" : "polling")},
        {"event_id", json_text(tick->event_id)},
        {"event_kind", json_text(sensor_event_names[sensor->kind])},
        {"attempt", json_integer(tick->attempt)}, {"status", json_text(tick->status)},
        {"started_at", sensor_time_json(store->arena, tick->started_ms)},
        {"completed_at",
         has_ended ? sensor_time_json(store->arena, sensor_store_now(store)) : json_null()},
        {"error_message", json_text(tick->error)}, {"skip_reason", json_text(tick->skip_reason)},
        {"cursor", json_text(tick->cursor)});
}

static bool write_first_row(SensorStore *store, const Sensor *sensor, Tick *tick)
{
    tick->id = random_hex(store->arena, 16);
    tick->started_ms = sensor_store_now(store);
    return sensor_store_insert(store, SENSOR_TICKS_TABLE, tick_row(store, sensor, tick));
}

bool tick_record(SensorStore *store, const Sensor *sensor, Tick tick)
{
    return write_first_row(store, sensor, &tick);
}

/* Returns NULL, or why the handler cannot be called. */
static const char *load_anew(SensorRunner *runner, Arena *arena)
{
    const Sensors *sensors = runner->sensors;
    const char *failure = sensor_host_start(&runner->host, arena, sensors, runner->sensor->name);
    for (size_t i = 0; !failure && i <= sensors->provider_files.count; i++) {
        const Document *file = i < sensors->provider_files.count ? sensors->provider_files.items[i]
                                                                 : runner->sensor->span.document;
        const Value *reply = sensor_host_load(&runner->host, arena, sensors, file);
        if (value_at(reply, "error"))
            failure = text_format(arena, "%s does not load: %s", file->path,
                                  value_text(reply, "error", ""));
    }
    return failure;
}

static bool start_host(SensorRunner *runner, SensorStore *store)
{
    if (sensor_host_is_alive(&runner->host))
        return true;
    sensor_host_stop(&runner->host);
    const char *failure = load_anew(runner, store->arena);
    if (failure) {
        sensor_host_stop(&runner->host);
        diag_error(store->diags, CODE_SENSOR_LOAD, NOWHERE, "%s", failure);
    }
    return !failure;
}

static const Value *call_handler(HandlerSteps *steps, json_t *request)
{
    SensorRunner *runner = steps->runner;
    JSON_SET(request, {"do", json_text("tick")}, {"sensor", json_text(runner->sensor->name)},
             {"target", json_text(runner->sensors->config->target)});
    sensor_host_request(&runner->host, request, runner->sensor->timeout_ms);
    for (;;) {
        const Value *message = sensor_host_receive(&runner->host, steps->store->arena);
        if (!value_at(message, "step"))
            return message;
        sensor_host_answer_step(&runner->host, answer_step(steps, message));
    }
}

bool tick_run(SensorRunner *runner, SensorStore *store, Tick *tick, json_t *request)
{
    HandlerSteps steps = {runner, store, tick, .results.arena = store->arena,
                          .marks.arena = store->arena};
    if (tick->event_id)
        read_steps(&steps);
    tick->status = "started";
    if (store->has_failed || !start_host(runner, store) || interrupt_requested() ||
        !write_first_row(store, runner->sensor, tick)) {
        json_decref(request);
        return false;
    }
    const Value *reply = call_handler(&steps, request);
    if (value_at(reply, "is_lost") && interrupt_requested())
        return false;
    tick->error = value_text(reply, "error", NULL);
    tick->skip_reason = value_text(reply, "skip_reason", NULL);
    tick->cursor = value_text(reply, "cursor", NULL);
    tick->status = tick->error ? "failed" : tick->skip_reason ? "skipped" : "succeeded";
    write_now_or_later(runner, store, SENSOR_TICKS_TABLE, tick_row(store, runner->sensor, tick));
    if (tick->error)
        runner->sensors->print(
            text_format(store->arena, "Sensor '%s' failed: %s", runner->sensor->name, tick->error));
    return true;
}
