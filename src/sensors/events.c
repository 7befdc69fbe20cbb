#include "sensors/events.h"

#include "base/json.h"
#include "base/text.h"
#include "state/other_tools.h"

enum {
    LATEST_RECORD_MS = 60 * 60 * 1000,
    /* Ticks are kept at least this long, and tell what another tool handled with no checkpoint. */
    SHORTEST_RETENTION_MS = 24 * 60 * 60 * 1000,
};

enum { AT_ID, AT_TIME, AT_TRIGGER, AT_ERROR, AT_OWN };
enum {
    AT_NAME = AT_OWN,
    AT_STATUS,
    AT_SEVERITY,
    AT_FAILURES,
    AT_BINDING,
    AT_RUN,
    AT_SLOT,
    AT_PAYLOAD,
    AUDIT_WIDTH
};
enum { AT_COMMAND = AT_OWN, AT_MODE, AT_OUTCOME, AT_EXIT_CODE, AT_DEPLOYMENT, AT_NODES, RUN_WIDTH };

#define IS_AUDIT_EVENT "node_kind = 'audit' AND status != 'deferred'"

/* Two commands are recorded under other names than the Python tools gave them. */
#define OBSERVED_COMMAND                                                                           \
    "transform(toString(command), ['destroy', 'reset-target'], ['destroy pipelines', 'reset "      \
    "target'])"

typedef struct {
    MetadataTable table;
    Sql id, condition, columns;
    size_t width;
    Sql outline;
} EventStream;

static const EventStream streams[] = {
    [SENSOR_ON_AUDITS] =
        {RESULTS_TABLE, LITERAL("result_id"), LITERAL(IS_AUDIT_EVENT),
         LITERAL("result_id, toUnixTimestamp64Milli(completed_at), trigger, error_message, "
                 "node_name, status, severity, failure_count, binding_key, invocation_id, "
                 "toUnixTimestamp64Milli(scheduled_for), payload_json"),
         AUDIT_WIDTH, LITERAL("result_id, node_name, status, invocation_id")},
    [SENSOR_ON_RUNS] = {INVOCATIONS_TABLE, LITERAL("invocation_id"),
                        LITERAL(OBSERVED_COMMAND
                                " IN ('audit', 'test', 'build', 'deployment promote', 'janitor', "
                                "'destroy pipelines', 'reset target')"),
                        LITERAL("invocation_id, toUnixTimestamp64Milli(completed_at), NULL, "
                                "error_message, " OBSERVED_COMMAND
                                ", mode, outcome, exit_code, deployment_id, selected_node_count"),
                        RUN_WIDTH,
                        LITERAL("invocation_id, concat('stb ', command), outcome, invocation_id")},
};

static const char *source_of(const Sensor *sensor)
{
    return metadata_stem(streams[sensor->kind].table);
}

static Sql own_checkpoints(Arena *arena, const Sensor *sensor)
{
    return SQL_FORMAT(arena, "WHERE sensor_name = ? AND source = ?", TEXT(sensor->name),
                      TEXT(source_of(sensor)));
}

static json_t *checkpoint_json(Arena *arena, const Sensor *sensor, int64_t time_ms, const char *id)
{
    return JSON_OBJECT({"sensor_name", json_text(sensor->name)},
                       {"source", json_text(source_of(sensor))},
                       {"position_completed_at", sensor_time_json(arena, time_ms)},
                       {"position_result_id", json_text(id)});
}

/* One row, with the time and the id of the first checkpoint and then of the last; or none. */
static Rows read_checkpoints(SensorStore *store, const Sensor *sensor)
{
#define POSITION "(toUnixTimestamp64Milli(position_completed_at), position_result_id)"
    return sensor_store_rows(
        store, SENSOR_CHECKPOINTS_TABLE, 4,
        LITERAL("min(" POSITION ").1, min(" POSITION ").2, max(" POSITION ").1, max(" POSITION
                ").2"),
        SQL_FORMAT(store->arena, "? GROUP BY source", own_checkpoints(store->arena, sensor)));
}

void sensor_events_start_at(SensorStore *store, const Sensor *sensor, int64_t time_ms)
{
    if (read_checkpoints(store, sensor).count == 0)
        sensor_store_insert(store, SENSOR_CHECKPOINTS_TABLE,
                            checkpoint_json(store->arena, sensor, time_ms, ""));
}

static SensorEvents read_events(SensorStore *store, const EventStream *stream, Sql condition)
{
    Rows rows = sensor_store_rows(
        store, stream->table, stream->width, stream->columns,
        SQL_FORMAT(store->arena, "WHERE ? AND ?\nORDER BY completed_at, ? LIMIT ?",
                   stream->condition, condition, stream->id, NUMBER(EVENT_BATCH)));
    SensorEvents events = {0};
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(store->arena, events,
             (SensorEvent){cells[AT_ID], text_integer(cells[AT_TIME]), cells[AT_TRIGGER],
                           rows.items[i]});
    }
    return events;
}

/* `position` is a time and an id. */
static Sql is_after(Arena *arena, const EventStream *stream, const char **position)
{
    return SQL_FORMAT(arena, "(toUnixTimestamp64Milli(completed_at), ?) > (?, ?)", stream->id,
                      NUMBER(text_integer(position[0])), TEXT(position[1]));
}

/* A run says whose it is as it starts, which is before any of its results are written. */
static Sql is_of_this_project(SensorStore *store)
{
    Strings others = sensor_store_neighbours(store);
    if (others.count == 0 || !sensor_store_has(store, EVENTS_TABLE))
        return LITERAL("1");
    return SQL_FORMAT(store->arena,
                      "invocation_id NOT IN (SELECT invocation_id FROM ?\n"
                      "  WHERE event_kind = 'run_started'\n"
                      "    AND JSONExtractString(payload_json, 'projectIdentity') IN (?))",
                      sensor_store_table(store, EVENTS_TABLE), sql_texts(store->arena, &others));
}

SensorEvents sensor_events_pending(SensorStore *store, const Sensor *sensor, int64_t until_ms)
{
    Arena *arena = store->arena;
    const EventStream *stream = &streams[sensor->kind];
    Rows checkpoints = read_checkpoints(store, sensor);
    if (checkpoints.count == 0)
        return (SensorEvents){0};
    const char **first = checkpoints.items[0].items, **last = first + 2;
    Sql window = sensor_time_sql(arena, text_integer(last[0]) - LATEST_RECORD_MS);
    Sql is_late = SQL_FORMAT(
        arena,
        "? AND completed_at > ?\n"
        "  AND ? NOT IN (SELECT position_result_id FROM ? ? AND position_completed_at >= ?)",
        is_after(arena, stream, first), sensor_time_sql(arena, until_ms - SHORTEST_RETENTION_MS),
        stream->id, sensor_store_table(store, SENSOR_CHECKPOINTS_TABLE),
        own_checkpoints(arena, sensor), window);
    return read_events(store, stream,
                       SQL_FORMAT(arena, "completed_at BETWEEN ? AND ?\nAND (? OR ?)\nAND ?",
                                  window, sensor_time_sql(arena, until_ms),
                                  is_after(arena, stream, last), is_late,
                                  is_of_this_project(store)));
}

bool sensor_events_pass(SensorStore *store, const Sensor *sensor, const SensorEvents *events,
                        size_t count)
{
    if (count == 0)
        return true;
    json_t *rows = json_array();
    for (const SensorEvent *event = events->items; event < events->items + count; event++)
        json_array_append_new(
            rows, checkpoint_json(store->arena, sensor, event->completed_ms, event->id));
    return sensor_store_insert(store, SENSOR_CHECKPOINTS_TABLE, rows);
}

SensorEvents sensor_events_with_id(SensorStore *store, const Sensor *sensor, const char *id)
{
    if (sensor->kind == SENSOR_POLLING)
        return (SensorEvents){0};
    const EventStream *stream = &streams[sensor->kind];
    return read_events(store, stream, SQL_FORMAT(store->arena, "? = ?", stream->id, TEXT(id)));
}

/* The status and id of the newest earlier result of that audit of which `condition` holds. */
static Rows earlier_result(SensorStore *store, const char **cells, Sql condition)
{
    return sensor_store_rows(
        store, RESULTS_TABLE, 2, LITERAL("status, result_id"),
        SQL_FORMAT(store->arena,
                   "WHERE " IS_AUDIT_EVENT " AND node_name = ? AND ?\n"
                   "  AND (toUnixTimestamp64Milli(completed_at), result_id) < (?, ?)\n"
                   "ORDER BY completed_at DESC, result_id DESC LIMIT 1",
                   TEXT(cells[AT_NAME]), condition, NUMBER(text_integer(cells[AT_TIME])),
                   TEXT(cells[AT_ID])));
}

/* NULL if it is the audit's first. The Python tools make their binding keys in another way, so our
 * first result follows their last by name. */
static const char *previous_status(SensorStore *store, const char **cells)
{
    Rows rows = earlier_result(
        store, cells, SQL_FORMAT(store->arena, "binding_key = ?", TEXT(cells[AT_BINDING])));
    if (rows.count > 0 || inherited_id(cells[AT_ID]))
        return rows.count > 0 ? rows.items[0].items[0] : NULL;
    rows = earlier_result(store, cells, LITERAL("1"));
    return rows.count > 0 && inherited_id(rows.items[0].items[1]) ? rows.items[0].items[0] : NULL;
}

static const char *transition_name(const char *previous, const char *status)
{
    bool was_failing = previous && !text_equal(previous, "passed");
    if (text_equal(status, "passed"))
        return was_failing ? "recovered" : "still_passing";
    return was_failing ? "still_failing" : "new_failure";
}

/* Both stay empty unless each row is as long as the names. */
static json_t *add_samples(json_t *event, const char *payload_text)
{
    json_t *payload = json_loads(payload_text, JSON_ALLOW_NUL, NULL);
    json_t *names = json_object_get(payload, "sample_column_names");
    json_t *rows = json_object_get(payload, "sample_rows");
    bool is_whole = json_is_array(names) && json_is_array(rows);
    for (size_t i = 0; i < json_array_size(rows); i++)
        is_whole &= json_is_array(json_array_get(rows, i)) &&
                    json_array_size(json_array_get(rows, i)) == json_array_size(names);
    JSON_SET(event, {"sample_column_names", is_whole ? json_incref(names) : json_array()},
             {"sample_rows", is_whole ? json_incref(rows) : json_array()});
    json_decref(payload);
    return event;
}

static json_t *audit_json(SensorStore *store, const char **cells)
{
    const char *previous = previous_status(store, cells);
    json_t *event = JSON_OBJECT(
        {"audit_name", json_text(cells[AT_NAME])}, {"status", json_text(cells[AT_STATUS])},
        {"previous_status", json_text(previous)},
        {"transition", json_text(transition_name(previous, cells[AT_STATUS]))},
        {"severity", json_text(cells[AT_SEVERITY])},
        {"failure_count", json_integer(text_integer(cells[AT_FAILURES]))},
        {"trigger", json_text(cells[AT_TRIGGER])}, {"binding_key", json_text(cells[AT_BINDING])},
        {"invocation_id", json_text(cells[AT_RUN])},
        {"scheduled_for", cells[AT_SLOT]
                              ? sensor_time_json(store->arena, text_integer(cells[AT_SLOT]))
                              : json_null()});
    return add_samples(event, cells[AT_PAYLOAD]);
}

static json_t *run_json(const char **cells)
{
    return JSON_OBJECT({"command", json_text(cells[AT_COMMAND])},
                       {"mode", json_text(cells[AT_MODE])},
                       {"outcome", json_text(cells[AT_OUTCOME])},
                       {"exit_code", json_integer(text_integer(cells[AT_EXIT_CODE]))},
                       {"deployment_id", json_text(cells[AT_DEPLOYMENT])},
                       {"selected_node_count", json_integer(text_integer(cells[AT_NODES]))});
}

json_t *sensor_event_json(SensorStore *store, const Sensor *sensor, const SensorEvent *event)
{
    const char **cells = event->cells.items;
    return JSON_SET(sensor->kind == SENSOR_ON_AUDITS ? audit_json(store, cells) : run_json(cells),
                    {"id", json_text(event->id)}, {"target", json_text(store->config->target)},
                    {"completed_at", sensor_time_json(store->arena, event->completed_ms)},
                    {"error_message", json_text(cells[AT_ERROR])});
}

json_t *sensor_events_outline(SensorStore *store, const Strings *ids)
{
    json_t *outlines = json_object();
    for (const EventStream *stream = streams; ids->count > 0 && stream < streams + COUNT(streams);
         stream++) {
        Rows rows = sensor_store_rows(
            store, stream->table, 4, stream->outline,
            SQL_FORMAT(store->arena, "WHERE ? IN (?)", stream->id, sql_texts(store->arena, ids)));
        EACH(i, rows) {
            const char **cells = rows.items[i].items;
            json_object_set_new(outlines, cells[0],
                                JSON_OBJECT({"subject", json_text(cells[1])},
                                            {"outcome", json_text(cells[2])},
                                            {"run", json_text(cells[3])}));
        }
    }
    return outlines;
}
