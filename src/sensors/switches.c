#include "sensors/switches.h"

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"

SensorSwitch *sensor_switches_read(SensorStore *store, const Sensors *sensors)
{
    Rows rows = sensor_store_rows(
        store, SENSOR_OVERRIDES_TABLE, 3,
        LITERAL("sensor_name, argMax(status, changed_at), toUnixTimestamp64Milli(max(changed_at))"),
        LITERAL("GROUP BY sensor_name"));
    Map newest = {.arena = store->arena};
    EACH(i, rows)
        map_put(&newest, rows.items[i].items[0], rows.items[i].items);
    SensorSwitch *switches = NEW_ARRAY(store->arena, SensorSwitch, sensors->list.count);
    EACH(i, sensors->list) {
        const char **cells = map_get(&newest, sensors->list.items[i]->name);
        bool is_overridden = cells && !text_equal(cells[1], "declared_in_code");
        switches[i] = (SensorSwitch){is_overridden ? text_equal(cells[1], "running")
                                                   : sensors->list.items[i]->runs_by_default,
                                     is_overridden, cells ? text_integer(cells[2]) : 0};
    }
    return switches;
}

bool sensor_switch_is_known(const char *status)
{
    return text_equal(status, "running") || text_equal(status, "stopped") ||
           text_equal(status, "declared_in_code");
}

/* Without a sign-in there is only one actor, whom the Python tools call "local". */
bool sensor_switch_set(SensorStore *store, const Sensor *sensor, const char *status)
{
    return sensor_store_prepare(store) &&
           sensor_store_insert(store, SENSOR_OVERRIDES_TABLE,
                               JSON_OBJECT({"override_id", json_text(random_hex(store->arena, 16))},
                                           {"sensor_name", json_text(sensor->name)},
                                           {"status", json_text(status)},
                                           {"actor", json_text("local")}));
}
