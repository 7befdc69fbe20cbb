/* old_ticks.h: deleting what is older than `sensors.tick_retention_days`. */
#pragma once

#include "sensors/sensor.h"
#include "sensors/store.h"

/* It keeps what a sensor still goes by: the ticks and steps of an event that is not done with, such
 * as a dead letter, the last poll and the last cursor, and the last checkpoint. */
bool sensors_delete_old_records(SensorStore *store, const Sensors *sensors);
