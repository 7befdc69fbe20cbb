/* sensor_watch.h: what the sensors' worker shares with their threads and their routes. */
#pragma once

#include "sensors/tick.h"
#include "server/state.h"

/* The sensors of one revision. Like it, they never change, and live until all have let go. */
typedef struct {
    Arena arena;
    atomic_int holders;
    Revision *revision;
    Diags findings;
    const Sensors *sensors;
    json_t *document; /* the declarations and the findings, for the pages */
} LoadedSensors;

/* sensor_loading.c. The result holds the revision, and is held once. */
LoadedSensors *loaded_sensors_new(Revision *revision, SensorPrinter *print);
LoadedSensors *loaded_sensors_hold(LoadedSensors *loaded);
void loaded_sensors_release(LoadedSensors *loaded); /* accepts NULL */

/* Each turn of a sensor has a thread, so that a handler that hangs holds up no other. Only the
 * worker calls these functions, which are in sensor_thread.c. */
typedef struct SensorThread SensorThread;

SensorThread *sensor_thread_new(Arena *arena);

/* Starts a turn, unless the last is under way, and waits a moment for it to end. So sensors run
 * one after another as long as they are quick. */
void sensor_thread_run(SensorThread *thread, LoadedSensors *loaded, const Sensor *sensor);

/* Has it start no further tick. Once it is idle, this also ends its Python process. */
void sensor_thread_call_off(SensorThread *thread);

/* Why its last turn that has ended could not be taken, as findings; a new array. */
json_t *sensor_thread_findings(SensorThread *thread);

/* Waits for the tick that is under way. */
void sensor_thread_close(SensorThread *thread);

/* watch_sensors.c. The newest, to be released; or NULL. */
LoadedSensors *server_sensors(Server *server);

/* Keeps two people from dealing with one dead letter at once. False if `key` is taken. */
bool server_claim_letter(Server *server, const char *key);
void server_release_letter(Server *server, const char *key);
