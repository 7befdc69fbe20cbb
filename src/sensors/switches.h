/* switches.h: operators' overrides of whether a sensor runs. */
#pragma once

#include "sensors/sensor.h"
#include "sensors/store.h"

typedef struct {
    bool is_running;
    bool is_overridden; /* otherwise it is as its code declares */
    int64_t changed_ms; /* 0 if nobody has ever touched it */
} SensorSwitch;

/* One for each of `sensors->list`. */
SensorSwitch *sensor_switches_read(SensorStore *store, const Sensors *sensors);

/* Whether that one runs. False too if the store has failed. */
bool sensor_switch_is_on(SensorStore *store, const Sensor *sensor);

/* "running", "stopped" and "declared_in_code". */
bool sensor_switch_is_known(const char *status);

bool sensor_switch_set(SensorStore *store, const Sensor *sensor, const char *status);
