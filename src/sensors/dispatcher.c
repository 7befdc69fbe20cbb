#include "sensors/dispatcher.h"

#include "base/interrupt.h"
#include "base/json.h"
#include "base/text.h"
#include "sensors/events.h"
#include "sensors/switches.h"

/* What the ticks say of one event. One that started and never ended is no failure. */
typedef struct {
    int64_t last_number; /* 0 if there is no tick */
    int64_t failures, last_failure_ms;
    const char *last_error;
    bool is_done, is_dead;
} Attempts;

static Attempts read_attempts(SensorStore *store, const Sensor *sensor, const char *event_id)
{
    Rows rows = sensor_store_rows(
        store, SENSOR_TICKS_TABLE, 4,
        LITERAL("DISTINCT status, attempt, toUnixTimestamp64Milli(completed_at) AS ended, "
                "error_message"),
        SQL_FORMAT(store->arena, "WHERE sensor_name = ? AND event_id = ? ORDER BY ended",
                   TEXT(sensor->name), TEXT(event_id)));
    Attempts attempts = {0};
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        if (text_integer(cells[1]) > attempts.last_number)
            attempts.last_number = text_integer(cells[1]);
        attempts.is_done |= text_equal(cells[0], "succeeded") || text_equal(cells[0], "skipped");
        attempts.is_dead |= text_equal(cells[0], "dead_lettered");
        if (text_equal(cells[0], "failed")) {
            attempts.failures++;
            attempts.last_failure_ms = text_integer(cells[2]);
            attempts.last_error = cells[3];
        }
    }
    return attempts;
}

static bool attempt(SensorRunner *runner, SensorStore *store, const SensorEvent *event,
                    const Attempts *attempts, Tick *tick)
{
    *tick = (Tick){event->id, .attempt = attempts->last_number + 1};
    return tick_run(runner, store, tick,
                    JSON_OBJECT({"event", sensor_event_json(store, runner->sensor, event)}));
}

static bool give_up(SensorRunner *runner, SensorStore *store, Tick last)
{
    Tick letter = {last.event_id, last.attempt, "dead_lettered", .error = last.error};
    if (!tick_record(store, runner->sensor, letter))
        return false;
    runner->sensors->print(
        text_format(store->arena, "Sensor '%s' has a new dead letter, to retry or skip on its page",
                    runner->sensor->name));
    return true;
}

static bool listens_to(const Sensor *sensor, const Config *config, const SensorEvent *event)
{
    return (!sensor->targets || strings_contain(sensor->targets, config->target)) &&
           (!sensor->triggers ||
            (event->trigger && strings_contain(sensor->triggers, event->trigger)));
}

/* Returns whether the sensor can go on to the next event. One that has been tried does not grow
 * too old, since it would then vanish without a dead letter. */
static bool settle(SensorRunner *runner, SensorStore *store, const SensorEvent *event)
{
    const Sensor *sensor = runner->sensor;
    if (!listens_to(sensor, store->config, event))
        return true;
    Attempts past = read_attempts(store, sensor, event->id);
    int64_t now_ms = sensor_store_now(store);
    bool is_too_old = sensor->maximum_age_ms && past.last_number == 0 &&
                      now_ms - event->completed_ms > sensor->maximum_age_ms;
    if (store->has_failed || past.is_done || past.is_dead || is_too_old)
        return !store->has_failed;
    if (past.failures >= sensor->max_attempts)
        return give_up(runner, store,
                       (Tick){event->id, past.last_number, .error = past.last_error});
    Tick tick;
    if ((past.failures > 0 && now_ms < past.last_failure_ms + sensor->backoff_ms) ||
        !sensor_switch_is_on(store, sensor) || !attempt(runner, store, event, &past, &tick))
        return false;
    return !tick.error ||
           (past.failures + 1 >= sensor->max_attempts && give_up(runner, store, tick));
}

/* Returns whether there may be another. */
static bool handle_batch(SensorRunner *runner, SensorStore *store, int64_t until_ms,
                         const atomic_bool *is_called_off)
{
    SensorEvents events = sensor_events_pending(store, runner->sensor, until_ms);
    size_t count = 0;
    while (count < events.count && !*is_called_off && !interrupt_requested() &&
           settle(runner, store, &events.items[count]))
        count++;
    return sensor_events_pass(store, runner->sensor, &events, count) && count == EVENT_BATCH;
}

static void handle_events(SensorRunner *runner, SensorStore *store,
                          const atomic_bool *is_called_off)
{
    int64_t until_ms = sensor_store_now(store);
    Arena *lasting = store->arena, batch = {0};
    store->arena = &batch;
    while (handle_batch(runner, store, until_ms, is_called_off))
        arena_clear(&batch);
    store->arena = lasting;
    arena_free(&batch);
}

/* The start, end and cursor of the newest poll of which `condition` holds, or NULL. */
static const char **last_poll(SensorStore *store, const Sensor *sensor, Sql condition)
{
    Rows rows = sensor_store_rows(
        store, SENSOR_TICKS_TABLE, 3,
        LITERAL("toUnixTimestamp64Milli(started_at), toUnixTimestamp64Milli(completed_at), cursor"),
        SQL_FORMAT(
            store->arena,
            "WHERE sensor_name = ? AND kind = 'polling' AND ? ORDER BY started_at DESC LIMIT 1",
            TEXT(sensor->name), condition));
    return rows.count > 0 ? rows.items[0].items : NULL;
}

static void poll_if_due(SensorRunner *runner, SensorStore *store)
{
    const Sensor *sensor = runner->sensor;
    const char **last = last_poll(store, sensor, LITERAL("1"));
    if ((last && sensor_store_now(store) < text_integer(last[0]) + sensor->interval_ms) ||
        !sensor_switch_is_on(store, sensor))
        return;
    const char **success = last_poll(store, sensor, LITERAL("status = 'succeeded'"));
    tick_run(runner, store, &(Tick){.attempt = 1},
             JSON_OBJECT({"cursor", json_text(success ? success[2] : NULL)},
                         {"last_success_at",
                          success ? sensor_time_json(store->arena, text_integer(success[1]))
                                  : json_null()}));
}

void sensor_take_turn(SensorRunner *runner, SensorStore *store, const atomic_bool *is_called_off)
{
    if (!sensor_runner_catch_up(runner, store))
        return;
    if (runner->sensor->kind == SENSOR_POLLING)
        poll_if_due(runner, store);
    else
        handle_events(runner, store, is_called_off);
}

static bool find_dead_letter(SensorStore *store, const Sensor *sensor, const char *event_id,
                             Attempts *attempts)
{
    *attempts = read_attempts(store, sensor, event_id);
    bool is_open = attempts->is_dead && !attempts->is_done;
    if (!is_open && !store->has_failed)
        diag_error(store->diags, NULL, NOWHERE,
                   attempts->is_dead ? "that dead letter of sensor '%s' has been dealt with"
                                     : "sensor '%s' has no such dead letter",
                   sensor->name);
    return is_open;
}

bool sensor_retry(SensorRunner *runner, SensorStore *store, const char *event_id, Tick *tick)
{
    Attempts past;
    if (!find_dead_letter(store, runner->sensor, event_id, &past))
        return false;
    SensorEvents events = sensor_events_with_id(store, runner->sensor, event_id);
    if (events.count > 0)
        return attempt(runner, store, &events.items[0], &past, tick) && !store->has_failed;
    if (!store->has_failed)
        diag_hint(diag_error(store->diags, NULL, NOWHERE,
                             "the event is no longer among those that sensor '%s' listens to",
                             runner->sensor->name),
                  "the janitor may have deleted its record; skip the dead letter");
    return false;
}

bool sensor_skip(const Sensor *sensor, SensorStore *store, const char *event_id, const char *reason)
{
    Attempts past;
    return find_dead_letter(store, sensor, event_id, &past) &&
           tick_record(store, sensor,
                       (Tick){event_id, past.last_number, "skipped", .skip_reason = reason});
}
