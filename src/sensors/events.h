/* events.h: the recorded audits and runs as a sensor's events, and its checkpoints among them. */
#pragma once

#include "sensors/sensor.h"
#include "sensors/store.h"

enum { EVENT_BATCH = 50 };

typedef struct {
    const char *id;
    int64_t completed_ms;
    const char *trigger; /* NULL for a run */
    Strings cells;       /* of its record */
} SensorEvent;

typedef LIST(SensorEvent) SensorEvents;

/* Gives a sensor that has no checkpoint its first: it will hear of what completes after that. */
void sensor_events_start_at(SensorStore *store, const Sensor *sensor, int64_t time_ms);

/* The oldest batch of those that it has not passed, up to that time. A record is written a while
 * after the time that it bears, so these include any that have turned up behind its checkpoint. */
SensorEvents sensor_events_pending(SensorStore *store, const Sensor *sensor, int64_t until_ms);

/* Records that it is done with the first `count`. */
bool sensor_events_pass(SensorStore *store, const Sensor *sensor, const SensorEvents *events,
                        size_t count);

/* One event, or none if its record has been deleted. */
SensorEvents sensor_events_with_id(SensorStore *store, const Sensor *sensor, const char *id);

/* The fields of its Python class, as a new object. */
json_t *sensor_event_json(SensorStore *store, const Sensor *sensor, const SensorEvent *event);

/* By id, a new object with the `subject`, `outcome` and `run` of each of these that is recorded. */
json_t *sensor_events_outline(SensorStore *store, const Strings *ids);
