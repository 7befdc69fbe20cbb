#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "sensors/dispatcher.h"
#include "server/documents.h"
#include "server/sensor_watch.h"

enum { QUICK_TURN_MS = 2000 };

struct SensorThread {
    pthread_t id;
    bool is_started; /* and not yet joined */
    atomic_bool has_ended, is_called_off;
    json_t *findings; /* of the last turn that was joined */

    /* These are the thread's for as long as it runs. */
    LoadedSensors *loaded;
    SensorRunner runner;
    json_t *new_findings;
};

SensorThread *sensor_thread_new(Arena *arena)
{
    SensorThread *thread = NEW(arena, SensorThread);
    thread->findings = json_array();
    return thread;
}

static void *take_turn(void *context)
{
    SensorThread *thread = context;
    const Sensors *sensors = thread->loaded->sensors;
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    Client *client = revision_connect(thread->loaded->revision, &diags, false);
    SensorStore store = sensor_store_open(client, &diags, sensors->config);
    sensor_take_turn(&thread->runner, &store, &thread->is_called_off);
    const Diag *error = diags_first_error(&diags);
    if (error && json_array_size(thread->findings) == 0 && !interrupt_requested())
        sensors->print(text_format(&arena, "Sensor '%s' is held up: %s",
                                   thread->runner.sensor->name, error->message));
    thread->new_findings = findings_json(&diags);
    client_close(client);
    arena_free(&arena);
    thread->has_ended = true;
    return NULL;
}

static void join(SensorThread *thread)
{
    if (!thread->is_started)
        return;
    pthread_join(thread->id, NULL);
    thread->is_started = false;
    json_decref(thread->findings);
    thread->findings = thread->new_findings;
}

static bool is_idle(SensorThread *thread)
{
    if (thread->has_ended)
        join(thread);
    return !thread->is_started;
}

void sensor_thread_call_off(SensorThread *thread)
{
    thread->is_called_off = true;
    if (is_idle(thread))
        sensor_host_stop(&thread->runner.host);
}

/* What is unwritten stays, unless it is meant for another database. */
static void adopt(SensorThread *thread, LoadedSensors *loaded, const Sensor *sensor)
{
    SensorRunner *runner = &thread->runner;
    sensor_host_stop(&runner->host);
    if (runner->sensors &&
        !text_equal(runner->sensors->config->database, loaded->sensors->config->database))
        runner->unwritten = (SqlList){0};
    loaded_sensors_release(thread->loaded);
    thread->loaded = loaded_sensors_hold(loaded);
    runner->sensors = loaded->sensors;
    runner->sensor = sensor;
}

void sensor_thread_run(SensorThread *thread, LoadedSensors *loaded, const Sensor *sensor)
{
    if (!is_idle(thread))
        return;
    if (thread->loaded != loaded)
        adopt(thread, loaded, sensor);
    thread->has_ended = thread->is_called_off = false;
    thread->is_started = true;
    if (pthread_create(&thread->id, NULL, take_turn, thread) != 0)
        bug("could not start a thread");
    for (Poll poll = poll_start(QUICK_TURN_MS); !is_idle(thread) && poll_again(&poll);)
        continue;
}

json_t *sensor_thread_findings(SensorThread *thread)
{
    return is_idle(thread) && thread->is_called_off ? json_array()
                                                    : json_deep_copy(thread->findings);
}

void sensor_thread_close(SensorThread *thread)
{
    thread->is_called_off = true;
    join(thread);
    sensor_runner_close(&thread->runner);
    loaded_sensors_release(thread->loaded);
    json_decref(thread->findings);
}
