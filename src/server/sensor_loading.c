#include "base/json.h"
#include "server/documents.h"
#include "server/sensor_watch.h"

static json_t *filter_json(const Strings *names)
{
    return names ? json_strings(names) : json_null();
}

static json_t *sensor_json(const Sensor *sensor)
{
    return JSON_OBJECT(
        {"name", json_text(sensor->name)}, {"description", json_text(sensor->description)},
        {"file", json_text(sensor->span.document->path)},
        {"line", json_integer((json_int_t)span_position(sensor->span).line)},
        {"on", json_text(sensor_event_names[sensor->kind])},
        {"runs_by_default", json_boolean(sensor->runs_by_default)},
        {"timeout_ms", json_integer(sensor->timeout_ms)},
        {"interval_ms", json_integer(sensor->interval_ms)},
        {"max_attempts", json_integer(sensor->max_attempts)},
        {"backoff_ms", json_integer(sensor->backoff_ms)},
        {"maximum_age_ms", json_integer(sensor->maximum_age_ms)},
        {"targets", filter_json(sensor->targets)}, {"triggers", filter_json(sensor->triggers)},
        {"providers", json_strings(&sensor->providers)}, {"obstacle", json_text(sensor->obstacle)});
}

static json_t *loaded_json(LoadedSensors *loaded)
{
    const Sensors *sensors = loaded->sensors;
    json_t *list = json_array();
    EACH(i, sensors->list)
        json_array_append_new(list, sensor_json(sensors->list.items[i]));
    return JSON_OBJECT({"is_enabled", json_boolean(sensors->is_enabled)},
                       {"target", json_text(sensors->config->target)}, {"sensors", list},
                       {"findings", findings_json(&loaded->findings)});
}

LoadedSensors *loaded_sensors_new(Revision *revision, SensorPrinter *print)
{
    Arena first = {0};
    LoadedSensors *loaded = NEW(&first, LoadedSensors);
    *loaded = (LoadedSensors){first, 1, revision_hold(revision), .findings.arena = &loaded->arena};
    loaded->sensors =
        sensors_load(&loaded->findings, revision->manifest, &revision->secrets, print);
    loaded->document = loaded_json(loaded);
    return loaded;
}

LoadedSensors *loaded_sensors_hold(LoadedSensors *loaded)
{
    loaded->holders++;
    return loaded;
}

void loaded_sensors_release(LoadedSensors *loaded)
{
    if (!loaded || --loaded->holders > 0)
        return;
    json_decref(loaded->document);
    revision_release(loaded->revision);
    Arena arena = loaded->arena;
    arena_free(&arena);
}
