/* A sensor's name may be any text, so it travels in the body. */
#include "base/json.h"
#include "base/text.h"
#include "sensors/dispatcher.h"
#include "sensors/history.h"
#include "sensors/switches.h"
#include "server/api.h"
#include "server/sensor_watch.h"

typedef struct {
    Call *call;
    const Sensors *sensors;
    const Sensor *sensor; /* that the body names */
    const char *event_id; /* of a dead letter */
    const char *claim;    /* on that letter, until the call ends */
    SensorStore store;
} SensorCall;

typedef json_t *SensorHandler(SensorCall *call);

static json_t *with_sensors(Call *call, SensorHandler *handler)
{
    LoadedSensors *loaded = server_sensors(call->server);
    if (!loaded)
        return call_refuse(call, HTTP_UNAVAILABLE, "the sensors have not loaded yet");
    SensorCall own = {
        call, loaded->sensors, sensors_find(loaded->sensors, call_text(call, call->body, "name")),
        .store = sensor_store_open(call->queries.client, call->diags, call->manifest->config)};
    json_t *document = call->diags->errors ? NULL : handler(&own);
    if (own.claim)
        server_release_letter(call->server, own.claim);
    loaded_sensors_release(loaded);
    return document;
}

static bool names_sensor(SensorCall *own)
{
    return own->sensor || call_refuse(own->call, HTTP_NOT_FOUND, "there is no such sensor");
}

static json_t *states(SensorCall *own)
{
    return sensor_states_json(&own->store, own->sensors);
}

static json_t *history(SensorCall *own)
{
    int64_t before_ms = call_integer(own->call, own->call->body, "before", 0);
    if (own->call->diags->errors || !names_sensor(own))
        return NULL;
    return sensor_history_json(&own->store, own->sensors, own->sensor, before_ms);
}

static json_t *set_switch(SensorCall *own)
{
    Call *call = own->call;
    const char *status = call_text(call, call->body, "status");
    if (!names_sensor(own))
        return NULL;
    if (!sensor_switch_is_known(status))
        return call_refuse(call, HTTP_BAD_REQUEST,
                           "'status' must be running, stopped or declared_in_code");
    if (!own->store.has_database)
        return call_refuse(call, HTTP_CONFLICT,
                           "the switch is kept in the database, which the first build creates");
    if (!sensor_switch_set(&own->store, own->sensor, status))
        return NULL;
    server_log(call->server, "Sensor '%s' is now %s", own->sensor->name,
               text_equal(status, "declared_in_code") ? "as its code declares" : status);
    worker_wake(&call->server->workers[WORKER_SENSORS]);
    return json_object();
}

static bool claim_letter(SensorCall *own)
{
    Call *call = own->call;
    own->event_id = call_text(call, call->body, "event");
    if (!names_sensor(own))
        return false;
    if (!own->event_id)
        return call_refuse(call, HTTP_BAD_REQUEST,
                           "'event' must be the id of a dead letter's event");
    const char *key = text_format(call->arena, "%s %s", own->event_id, own->sensor->name);
    if (!server_claim_letter(call->server, key))
        return call_refuse(call, HTTP_CONFLICT, "that dead letter is being dealt with just now");
    own->claim = key;
    return true;
}

/* In a process of its own, so that it need not wait for the sensor's turn to end. */
static json_t *retry_letter(SensorCall *own)
{
    if (!claim_letter(own))
        return NULL;
    if (!own->sensors->is_enabled)
        return call_refuse(own->call, HTTP_CONFLICT, "sensors are not enabled for this target");
    if (own->sensor->obstacle)
        return call_refuse(own->call, HTTP_CONFLICT, "%s", own->sensor->obstacle);
    SensorRunner runner = {own->sensors, .sensor = own->sensor};
    Tick tick;
    bool has_run = sensor_retry(&runner, &own->store, own->event_id, &tick);
    sensor_runner_close(&runner);
    if (!has_run)
        return NULL;
    server_log(own->call->server, "Retried a dead letter of sensor '%s': %s", own->sensor->name,
               tick.status);
    return JSON_OBJECT({"status", json_text(tick.status)},
                       {"error_message", json_text(tick.error)});
}

static json_t *skip_letter(SensorCall *own)
{
    Call *call = own->call;
    const char *reason = call_text(call, call->body, "reason");
    if (!reason || !*text_trim(call->arena, reason))
        return call_refuse(call, HTTP_BAD_REQUEST, "skipping a dead letter needs a reason");
    reason = secrets_masked(call->arena, &own->sensors->secrets, text_trim(call->arena, reason));
    if (!claim_letter(own) || !sensor_skip(own->sensor, &own->store, own->event_id, reason))
        return NULL;
    server_log(call->server, "Skipped a dead letter of sensor '%s': %s", own->sensor->name, reason);
    return json_object();
}

static json_t *api_states(Call *call)
{
    return with_sensors(call, states);
}

static json_t *api_history(Call *call)
{
    return with_sensors(call, history);
}

static json_t *api_switch(Call *call)
{
    return with_sensors(call, set_switch);
}

static json_t *api_retry(Call *call)
{
    return with_sensors(call, retry_letter);
}

static json_t *api_skip(Call *call)
{
    return with_sensors(call, skip_letter);
}

static json_t *api_pass(Call *call)
{
    worker_wake(&call->server->workers[WORKER_SENSORS]);
    return json_object();
}

const Route sensor_routes[] = {
    {"sensors/pass", api_pass, NEEDS_NOTHING, ""},
    {"sensors/states", api_states, NEEDS_WAREHOUSE, NULL},
    {"sensors/history", api_history, NEEDS_WAREHOUSE, "name before"},
    {"sensors/switch", api_switch, NEEDS_WAREHOUSE, "name status"},
    {"sensors/retry", api_retry, NEEDS_WAREHOUSE, "name event"},
    {"sensors/skip", api_skip, NEEDS_WAREHOUSE, "name event reason"},
    {0},
};
