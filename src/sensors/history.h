/* history.h: what the sensors have done, for the pages; ui/src/api/types/sensors.ts declares the
 * shapes. Each function returns a new document, or NULL if the store has failed. */
#pragma once

#include "sensors/sensor.h"
#include "sensors/store.h"

/* By name: each sensor's switch, its last tick and the number of its open dead letters. */
json_t *sensor_states_json(SensorStore *store, const Sensors *sensors);

/* A page of its ticks, newest first, that started before that time unless it is 0; its open dead
 * letters; and what the events of both were about. */
json_t *sensor_history_json(SensorStore *store, const Sensors *sensors, const Sensor *sensor,
                            int64_t before_ms);
