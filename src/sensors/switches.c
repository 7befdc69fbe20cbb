#include "sensors/switches.h"

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"

static Rows read_overrides(SensorStore *store)
{
    return sensor_store_rows(
        store, SENSOR_OVERRIDES_TABLE, 3,
        LITERAL("sensor_name, argMax(status, changed_at), toUnixTimestamp64Milli(max(changed_at))"),
        LITERAL("GROUP BY sensor_name"));
}

static SensorSwitch switch_of(const Sensor *sensor, Rows overrides)
{
    EACH(i, overrides) {
        const char **cells = overrides.items[i].items;
        bool is_overridden = !text_equal(cells[1], "declared_in_code");
        if (text_equal(cells[0], sensor->name))
            return (SensorSwitch){is_overridden ? text_equal(cells[1], "running")
                                                : sensor->runs_by_default,
                                  is_overridden, text_integer(cells[2])};
    }
    return (SensorSwitch){.is_running = sensor->runs_by_default};
}

SensorSwitch *sensor_switches_read(SensorStore *store, const Sensors *sensors)
{
    Rows overrides = read_overrides(store);
    SensorSwitch *switches = NEW_ARRAY(store->arena, SensorSwitch, sensors->list.count);
    EACH(i, sensors->list)
        switches[i] = switch_of(sensors->list.items[i], overrides);
    return switches;
}

bool sensor_switch_is_on(SensorStore *store, const Sensor *sensor)
{
    return switch_of(sensor, read_overrides(store)).is_running && !store->has_failed;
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
