#include "sensors/old_ticks.h"

#include "base/text.h"

enum { DAY_MS = 24 * 60 * 60 * 1000 };

/* A condition that spares the rows whose `key` is the sensor and second cell of one of `rows`. They
 * are read beforehand: a subquery would see the table while it is half deleted. */
static Sql none_of(Arena *arena, Sql key, Rows rows)
{
    SqlList pairs = {0};
    EACH(i, rows)
        PUSH(arena, pairs,
             SQL_FORMAT(arena, "(?, ?)", TEXT(rows.items[i].items[0]),
                        TEXT(rows.items[i].items[1])));
    if (rows.count == 0)
        return LITERAL("");
    return SQL_FORMAT(arena, " AND (sensor_name, ifNull(?, '')) NOT IN (('', ''), ?)", key,
                      sql_join(arena, &pairs, LITERAL(", ")));
}

/* In a database that is shared, a name that is not ours may be another project's. */
static Sql of_own_sensors(SensorStore *store, const Sensors *sensors)
{
    Strings names = {0};
    if (sensor_store_neighbours(store).count == 0)
        return LITERAL("");
    EACH(i, sensors->list)
        PUSH(store->arena, names, sensors->list.items[i]->name);
    return SQL_FORMAT(store->arena, " AND sensor_name IN (?)", sql_texts(store->arena, &names));
}

static void delete_ticks(SensorStore *store, Sql before, Sql own)
{
    Arena *arena = store->arena;
    Rows events = sensor_store_rows(
        store, SENSOR_TICKS_TABLE, 2, LITERAL("sensor_name, event_id"),
        SQL_FORMAT(
            arena,
            "WHERE kind = 'event' GROUP BY sensor_name, event_id HAVING min(started_at) < ?\n"
            "  AND countIf(status IN ('succeeded', 'skipped') AND started_at < ?) = 0",
            before, before));
    Rows polls = sensor_store_rows(
        store, SENSOR_TICKS_TABLE, 2, LITERAL("sensor_name, argMax(tick_id, started_at)"),
        LITERAL("WHERE kind = 'polling' GROUP BY sensor_name, status = 'succeeded'"));
    Sql of_done_events = none_of(arena, LITERAL("event_id"), events);
    sensor_store_delete(store, SENSOR_STEPS_TABLE,
                        SQL_FORMAT(arena, "recorded_at < ???", before, own, of_done_events));
    sensor_store_delete(store, SENSOR_TICKS_TABLE,
                        SQL_FORMAT(arena, "started_at < ????", before, own, of_done_events,
                                   none_of(arena, LITERAL("tick_id"), polls)));
}

bool sensors_delete_old_records(SensorStore *store, const Sensors *sensors)
{
    Arena *arena = store->arena;
    int64_t now_ms = sensor_store_now(store), days = sensors->retention_days;
    Sql before = sensor_time_sql(arena, days < now_ms / DAY_MS ? now_ms - days * DAY_MS : 0);
    Sql own = of_own_sensors(store, sensors);
    delete_ticks(store, before, own);
    Rows checkpoints = sensor_store_rows(
        store, SENSOR_CHECKPOINTS_TABLE, 2,
        LITERAL("sensor_name, max((position_completed_at, position_result_id)).2"),
        LITERAL("GROUP BY sensor_name, source"));
    sensor_store_delete(store, SENSOR_CHECKPOINTS_TABLE,
                        SQL_FORMAT(arena, "position_completed_at < ???", before, own,
                                   none_of(arena, LITERAL("position_result_id"), checkpoints)));
    return sensor_store_delete(store, SENSOR_LEASES_TABLE,
                               SQL_FORMAT(arena, "expires_at < ?", before));
}
