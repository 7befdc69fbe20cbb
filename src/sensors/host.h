/* host.h: our side of the conversation with sensor_host.py, which describes the messages. Nothing
 * that the process does can hold us past a deadline, and what it prints is masked and bounded. */
#pragma once

#include "base/process.h"
#include "sensors/sensor.h"

/* Zeroed, it is stopped. It must not move while it runs. */
typedef struct {
    bool is_running;
    bool is_busy; /* a request awaits its reply */
    Process process;
    Arena arena;
    SensorPrinter *print;
    const char *label; /* stands before each line that it prints */
    Strings secrets;   /* grows as providers are constructed */
    Buf unsent, replies, output;
    size_t printed_lines; /* since the last request */
    bool skips_line;      /* the start of this one has been printed */
    int64_t timeout_ms, deadline_ms;
} SensorHost;

/* Returns NULL, or why it could not be started. */
const char *sensor_host_start(SensorHost *host, Arena *arena, const Sensors *sensors,
                              const char *label);

/* If it is busy, whatever it has started ends with it. Stopping twice does no harm. */
void sensor_host_stop(SensorHost *host);

/* False if it was never started, or has ended since its last reply. */
bool sensor_host_is_alive(const SensorHost *host);

/* Each takes over the reference to its message. The time runs from the request to its reply. */
void sensor_host_request(SensorHost *host, json_t *request, int64_t timeout_ms);
void sensor_host_answer_step(SensorHost *host, json_t *answer);

/* The reply, or a message about a step. If the process ends or overruns first, it is stopped, and
 * the reply is {"error", "is_lost": true}, with the `status` if it ended by itself. After an
 * interrupt it has a few more seconds. Errors and reasons are masked and cut to a length. */
const Value *sensor_host_receive(SensorHost *host, Arena *arena);

/* Has it import a file of providers/ or sensors/, and returns the reply. */
const Value *sensor_host_load(SensorHost *host, Arena *arena, const Sensors *sensors,
                              const Document *file);
