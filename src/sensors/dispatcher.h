/* dispatcher.h: when a handler is called, and with what. All that it goes by is in the tables, so
 * any process can take over from any other. Each function reports to the store's diagnostics. */
#pragma once

#include "sensors/tick.h"

#include <stdatomic.h>

/* One sensor's turn: a poll if one is due, or else its pending events in order, up to one that has
 * to wait for another attempt. It starts no further tick once `is_called_off`, or once somebody has
 * switched the sensor off. */
void sensor_take_turn(SensorRunner *runner, SensorStore *store, const atomic_bool *is_called_off);

/* Calls the handler once more for a dead letter, with its stored steps, and fills `tick`. */
bool sensor_retry(SensorRunner *runner, SensorStore *store, const char *event_id, Tick *tick);

/* Closes a dead letter without calling the handler. */
bool sensor_skip(const Sensor *sensor, SensorStore *store, const char *event_id,
                 const char *reason);
