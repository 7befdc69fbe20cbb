#include "sensors/history.h"

#include "base/json.h"
#include "base/text.h"
#include "sensors/events.h"
#include "sensors/switches.h"

enum { PAGE_TICKS = 100, MOST_LETTERS = 200 };

#define TICK_COLUMNS                                                                               \
    "sensor_name, tick_id AS id, event_id, attempt, status, toUnixTimestamp64Milli(started_at) "   \
    "AS started, toUnixTimestamp64Milli(completed_at) AS completed, error_message, skip_reason, "  \
    "cursor"

/* Of a tick's two rows, the one that ends it comes first. */
#define NEWEST_FIRST "ORDER BY started_at DESC, completed_at IS NULL "

#define OPEN_LETTERS                                                                               \
    "GROUP BY sensor_name, event_id\nHAVING countIf(status = 'dead_lettered') > 0 AND "            \
    "countIf(status IN ('succeeded', 'skipped')) = 0\n"

/* A cursor has to be stored as it is, and other tools mask nothing. */
static json_t *masked(Arena *arena, const Sensors *sensors, json_t *rows)
{
    static const char *const keys[] = {"error_message", "skip_reason", "cursor", "key"};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (const char *const *key = keys; key < keys + COUNT(keys); key++) {
            const char *text = json_get_text(arena, json_array_get(rows, i), *key);
            if (text)
                json_object_set_new(json_array_get(rows, i), *key,
                                    json_text(secrets_masked(arena, &sensors->secrets, text)));
        }
    }
    return rows;
}

static json_t *unless_failed(const SensorStore *store, json_t *document)
{
    if (!store->has_failed)
        return document;
    json_decref(document);
    return NULL;
}

/* The object of `objects` that a row's `key` names, or NULL. */
static json_t *named_by(const json_t *objects, const json_t *row, const char *key)
{
    return json_object_get(objects, json_string_value(json_object_get(row, key)));
}

static void add_last_ticks(SensorStore *store, const Sensors *sensors, json_t *states)
{
    json_t *ticks = sensor_store_objects(
        store, SENSOR_TICKS_TABLE, LITERAL(TICK_COLUMNS),
        SQL_FORMAT(
            store->arena,
            "WHERE (sensor_name, started_at) IN (\n"
            "  SELECT sensor_name, max(started_at) FROM ? GROUP BY sensor_name)\n" NEWEST_FIRST
            "LIMIT 1 BY sensor_name",
            sensor_store_table(store, SENSOR_TICKS_TABLE)));
    masked(store->arena, sensors, ticks);
    for (size_t i = 0; i < json_array_size(ticks); i++) {
        json_t *tick = json_array_get(ticks, i);
        json_object_set(named_by(states, tick, "sensor_name"), "last_tick", tick);
    }
    json_decref(ticks);
}

/* Few events have a dead letter, so only those are grouped. */
static Sql of_dead_events(const SensorStore *store)
{
    return SQL_FORMAT(store->arena,
                      "event_id IN (SELECT event_id FROM ? WHERE status = 'dead_lettered')",
                      sensor_store_table(store, SENSOR_TICKS_TABLE));
}

json_t *sensor_states_json(SensorStore *store, const Sensors *sensors)
{
    const SensorSwitch *switches = sensor_switches_read(store, sensors);
    Rows letters = sensor_store_rows(
        store, SENSOR_TICKS_TABLE, 1, LITERAL("sensor_name"),
        SQL_FORMAT(store->arena, "WHERE ?\n" OPEN_LETTERS, of_dead_events(store)));
    json_t *states = json_object();
    EACH(i, sensors->list) {
        const char *name = sensors->list.items[i]->name;
        json_int_t count = 0;
        EACH(j, letters)
            count += text_equal(letters.items[j].items[0], name);
        json_object_set_new(states, name,
                            JSON_OBJECT({"is_running", json_boolean(switches[i].is_running)},
                                        {"is_overridden", json_boolean(switches[i].is_overridden)},
                                        {"dead_letters", json_integer(count)},
                                        {"last_tick", json_null()}));
    }
    add_last_ticks(store, sensors, states);
    return unless_failed(store, states);
}

static json_t *read_letters(SensorStore *store, const Sensor *sensor)
{
    return sensor_store_objects(
        store, SENSOR_TICKS_TABLE,
        LITERAL(
            "event_id, max(attempt) AS attempts, toUnixTimestamp64Milli(minIf(started_at, status = "
            "'dead_lettered')) AS since, argMax(ticks.error_message, started_at) AS error_message"),
        SQL_FORMAT(store->arena,
                   "AS ticks WHERE sensor_name = ? AND ?\n" OPEN_LETTERS
                   "ORDER BY since DESC LIMIT ?",
                   TEXT(sensor->name), of_dead_events(store), NUMBER(MOST_LETTERS)));
}

/* Their results stay out of the pages, since a step may return a token. */
static json_t *read_steps(SensorStore *store, const Sensor *sensor, const Strings *event_ids)
{
    if (event_ids->count == 0)
        return json_array();
    return sensor_store_objects(
        store, SENSOR_STEPS_TABLE,
        LITERAL("event_id, step_key AS key, toBool(countIf(status = 'succeeded') > 0) AS is_done"),
        SQL_FORMAT(store->arena,
                   "WHERE sensor_name = ? AND event_id IN (?)\n"
                   "GROUP BY event_id, step_key ORDER BY min(recorded_at)",
                   TEXT(sensor->name), sql_texts(store->arena, event_ids)));
}

static void add_event_ids(Arena *arena, Strings *ids, const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *id = json_get_text(arena, json_array_get(rows, i), "event_id");
        if (id)
            strings_add_once(arena, ids, id);
    }
}

json_t *sensor_history_json(SensorStore *store, const Sensors *sensors, const Sensor *sensor,
                            int64_t before_ms)
{
    Arena *arena = store->arena;
    Sql is_earlier = before_ms
                         ? SQL_FORMAT(arena, "started_at < ?", sensor_time_sql(arena, before_ms))
                         : LITERAL("1");
    json_t *ticks = sensor_store_objects(
        store, SENSOR_TICKS_TABLE, LITERAL(TICK_COLUMNS),
        SQL_FORMAT(arena, "WHERE sensor_name = ? AND ?\n" NEWEST_FIRST "LIMIT 1 BY tick_id LIMIT ?",
                   TEXT(sensor->name), is_earlier, NUMBER(PAGE_TICKS + 1)));
    bool has_more = json_array_remove(ticks, PAGE_TICKS) == 0;
    json_t *letters = read_letters(store, sensor);
    Strings ids = {0};
    add_event_ids(arena, &ids, letters);
    json_t *steps = masked(arena, sensors, read_steps(store, sensor, &ids));
    add_event_ids(arena, &ids, ticks);
    return unless_failed(store, JSON_OBJECT({"ticks", masked(arena, sensors, ticks)},
                                            {"has_more", json_boolean(has_more)},
                                            {"dead_letters", masked(arena, sensors, letters)},
                                            {"steps", steps},
                                            {"events", sensor_events_outline(store, &ids)}));
}
