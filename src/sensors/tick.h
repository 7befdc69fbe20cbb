/* tick.h: one call of a handler, with its steps, and the rows that record it. */
#pragma once

#include "sensors/host.h"
#include "sensors/store.h"

/* Calls one sensor's handler, in a process that it keeps from tick to tick. Start with a zeroed
 * one and set the two pointers. One thread uses it at a time. */
typedef struct {
    const Sensors *sensors;
    const Sensor *sensor;
    SensorHost host;
    /* The ends of ticks and steps that the warehouse did not take, lest they be run again. */
    Arena arena;
    SqlList unwritten;
} SensorRunner;

typedef struct {
    const char *event_id; /* NULL for a polling sensor */
    int64_t attempt;      /* from 1 */
    const char *status;   /* "started", "succeeded", "skipped", "failed" or "dead_lettered" */
    const char *error, *skip_reason, *cursor;

    const char *id;
    int64_t started_ms;
} Tick;

/* Calls the handler. `tick` needs its event and attempt, and gets the rest. `request` has what the
 * context is made of, and is taken over. False if the handler could not be called, which is
 * reported, or was cut short by an interrupt. Neither counts as an attempt that failed. */
bool tick_run(SensorRunner *runner, SensorStore *store, Tick *tick, json_t *request);

/* Records a tick that calls no handler. It needs all but its id and start. */
bool tick_record(SensorStore *store, const Sensor *sensor, Tick tick);

/* Writes what is unwritten. Until that succeeds, the tables do not say what has been done. */
bool sensor_runner_catch_up(SensorRunner *runner, SensorStore *store);

void sensor_runner_close(SensorRunner *runner);
