/* Loads the sensors of each revision, and gives each its turn. It works with no page open. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "sensors/events.h"
#include "sensors/lease.h"
#include "sensors/old_ticks.h"
#include "sensors/switches.h"
#include "server/documents.h"
#include "server/sensor_watch.h"

enum {
    PASS_EVERY_MS = 10 * 1000,
    LONGEST_REST_MS = 300 * 1000,
    DELETE_EVERY_MS = 60 * 60 * 1000,
    RELEASE_TIMEOUT_MS = 3 * 1000,
};

typedef enum { PASS_OFF, PASS_NO_DATABASE, PASS_STANDING_BY, PASS_DONE, PASS_FAILED } PassOutcome;

static const char *const outcome_words[] = {"off", "no_database", "standing_by", "dispatching",
                                            "backing_off"};

typedef struct SensorWatch {
    pthread_mutex_t mutex; /* for these two; the rest is the worker's */
    LoadedSensors *loaded;
    json_t *claimed_letters;

    Arena arena;
    const char *holder; /* of the lease */
    Map threads;        /* SensorThread, by the sensor's name */
    PassOutcome outcome;
    int64_t rest_ms, next_deletion_ms;
    bool has_connected;
    /* By clock_ms: a sensor that has no checkpoint hears of what has completed since then. So it
     * misses nothing while it loads, or while the warehouse or the database is not there yet. */
    int64_t listening_since_ms;
    json_t *deletion_findings;
    Arena release_arena;
    Sql release; /* NULL unless the last pass held the lease */
} SensorWatch;

LoadedSensors *server_sensors(Server *server)
{
    SensorWatch *watch = server->sensors;
    pthread_mutex_lock(&watch->mutex);
    LoadedSensors *loaded = watch->loaded ? loaded_sensors_hold(watch->loaded) : NULL;
    pthread_mutex_unlock(&watch->mutex);
    return loaded;
}

bool server_claim_letter(Server *server, const char *key)
{
    SensorWatch *watch = server->sensors;
    pthread_mutex_lock(&watch->mutex);
    bool is_free = !json_object_get(watch->claimed_letters, key);
    json_object_set_new(watch->claimed_letters, key, json_true());
    pthread_mutex_unlock(&watch->mutex);
    return is_free;
}

void server_release_letter(Server *server, const char *key)
{
    pthread_mutex_lock(&server->sensors->mutex);
    json_object_del(server->sensors->claimed_letters, key);
    pthread_mutex_unlock(&server->sensors->mutex);
}

static void call_off_all(SensorWatch *watch)
{
    EACH(i, watch->threads.entries)
        sensor_thread_call_off(watch->threads.entries.items[i].value);
}

/* Takes over the reference to `troubles`, which are those of the pass. */
static void post(Server *server, json_t *troubles)
{
    SensorWatch *watch = server->sensors;
    json_t *held_up = json_object();
    EACH(i, watch->threads.entries) {
        const MapEntry *entry = &watch->threads.entries.items[i];
        json_object_set_new(held_up, entry->key, sensor_thread_findings(entry->value));
    }
    json_array_extend(troubles, watch->deletion_findings);
    document_cache_put(&server->cache, CACHED_SENSORS,
                       JSON_SET(json_deep_copy(watch->loaded->document),
                                {"state", json_text(outcome_words[watch->outcome])},
                                {"troubles", troubles}, {"held_up", held_up}));
}

static bool are_all_disabled(const LoadedSensors *loaded)
{
    return loaded && !loaded->sensors->is_enabled && loaded->sensors->list.count > 0;
}

static void load(Server *server, Revision *revision)
{
    SensorWatch *watch = server->sensors;
    call_off_all(watch);
    LoadedSensors *old = watch->loaded, *loaded = loaded_sensors_new(revision, server->options.log);
    pthread_mutex_lock(&watch->mutex);
    watch->loaded = loaded;
    pthread_mutex_unlock(&watch->mutex);
    if (are_all_disabled(loaded) && !are_all_disabled(old))
        server_log(
            server,
            "The sensors do not run, since target '%s' lacks 'enabled = true' under [sensors]",
            revision->manifest->config->target);
    loaded_sensors_release(old);
    EACH(i, loaded->findings.list) {
        const Diag *diag = loaded->findings.list.items[i];
        if (diag->severity == SEVERITY_ERROR && diag->span.document)
            server_log(server, "%s:%zu: %s", diag->span.document->path,
                       span_position(diag->span).line, diag->message);
        else if (diag->severity == SEVERITY_ERROR)
            server_log(server, "%s: %s", diag->path, diag->message);
    }
}

static SensorThread *thread_of(SensorWatch *watch, const Sensor *sensor)
{
    if (!map_get(&watch->threads, sensor->name))
        map_put(&watch->threads, text_copy(&watch->arena, sensor->name),
                sensor_thread_new(&watch->arena));
    return map_get(&watch->threads, sensor->name);
}

static void place_checkpoints(SensorWatch *watch, SensorStore *store, const SensorSwitch *switches)
{
    const Sensors *sensors = watch->loaded->sensors;
    int64_t since_ms = watch->listening_since_ms + store->clock_offset_ms;
    EACH(i, sensors->list) {
        if (switches[i].is_running && sensors->list.items[i]->kind != SENSOR_POLLING)
            sensor_events_start_at(store, sensors->list.items[i],
                                   switches[i].changed_ms > since_ms ? switches[i].changed_ms
                                                                     : since_ms);
    }
}

/* It has its own findings, since sensors run well without it. */
static void delete_old_records(Server *server, SensorStore store)
{
    SensorWatch *watch = server->sensors;
    const Sensors *sensors = watch->loaded->sensors;
    if (sensors->retention_days > 0 && clock_ms() < watch->next_deletion_ms)
        return;
    Diags diags = {.arena = store.arena};
    store.diags = &diags;
    if (sensors->retention_days > 0) {
        watch->next_deletion_ms = clock_ms() + DELETE_EVERY_MS;
        if (!sensors_delete_old_records(&store, sensors) && !interrupt_requested())
            server_log(server, "Sensors: %s", diags_first_error(&diags)->message);
    }
    json_decref(watch->deletion_findings);
    watch->deletion_findings = findings_json(&diags);
}

/* The lease is looked at before each turn, since many slow ones would outlast it. */
static PassOutcome give_turns(SensorWatch *watch, SensorStore *store, const SensorSwitch *switches)
{
    const Sensors *sensors = watch->loaded->sensors;
    EACH(i, watch->threads.entries) {
        if (!sensors_find(sensors, watch->threads.entries.items[i].key))
            sensor_thread_call_off(watch->threads.entries.items[i].value);
    }
    int64_t kept_ms = 0;
    for (size_t i = 0; i < sensors->list.count && !interrupt_requested(); i++) {
        const Sensor *sensor = sensors->list.items[i];
        if (i == 0 || clock_ms() - kept_ms > PASS_EVERY_MS) {
            if (!sensor_lease_keep(store, watch->holder))
                return store->has_failed ? PASS_FAILED : PASS_STANDING_BY;
            kept_ms = clock_ms();
        }
        if (switches[i].is_running && !sensor->obstacle)
            sensor_thread_run(thread_of(watch, sensor), watch->loaded, sensor);
        else
            sensor_thread_call_off(thread_of(watch, sensor));
    }
    return PASS_DONE;
}

static PassOutcome dispatch(Server *server, SensorStore *store)
{
    SensorWatch *watch = server->sensors;
    if (!store->has_failed && !store->has_database)
        return PASS_NO_DATABASE;
    int64_t started_ms = clock_ms();
    sensor_store_prepare(store);
    const SensorSwitch *switches = sensor_switches_read(store, watch->loaded->sensors);
    place_checkpoints(watch, store, switches);
    if (store->has_failed)
        return PASS_FAILED;
    watch->listening_since_ms = started_ms;
    arena_free(&watch->release_arena);
    watch->release =
        SQL_FORMAT(&watch->release_arena, "?", sensor_lease_release_sql(store, watch->holder));
    PassOutcome outcome = give_turns(watch, store, switches);
    if (outcome == PASS_DONE)
        delete_old_records(server, *store);
    return outcome;
}

/* Only the first pass starts the embedded engine, so that 'stb engine stop' lasts. */
static PassOutcome pass(Server *server, Diags *diags)
{
    SensorWatch *watch = server->sensors;
    const Sensors *sensors = watch->loaded->sensors;
    if (!sensors->is_enabled || sensors->list.count == 0) {
        watch->listening_since_ms = clock_ms();
        return PASS_OFF;
    }
    Client *client = revision_connect(watch->loaded->revision, diags, !watch->has_connected);
    watch->has_connected = true;
    SensorStore store = sensor_store_open(client, diags, sensors->config);
    PassOutcome outcome = dispatch(server, &store);
    client_close(client);
    return outcome;
}

static void end_pass(Server *server, PassOutcome outcome, const Diags *diags)
{
    SensorWatch *watch = server->sensors;
    bool is_news = outcome != watch->outcome;
    if (is_news && outcome == PASS_FAILED)
        server_log(server, "The sensors are backing off: %s", diags_first_error(diags)->message);
    if (is_news && outcome == PASS_STANDING_BY)
        server_log(server, "The sensors are standing by, since another 'stb dev' runs them");
    if (outcome != PASS_DONE) {
        call_off_all(watch);
        watch->release = NULL;
    }
    int64_t rest_ms = outcome == PASS_FAILED && !is_news ? 2 * watch->rest_ms : PASS_EVERY_MS;
    watch->rest_ms = rest_ms < LONGEST_REST_MS ? rest_ms : LONGEST_REST_MS;
    watch->outcome = outcome;
}

int64_t watch_sensors(void *context)
{
    Server *server = context;
    SensorWatch *watch = server->sensors;
    Revision *revision = server_revision(server);
    if (!revision || interrupt_requested()) {
        revision_release(revision);
        return PASS_EVERY_MS;
    }
    if (!watch->loaded || watch->loaded->revision != revision)
        load(server, revision);
    revision_release(revision);
    Arena arena = {0};
    Diags diags = {.arena = &arena};
    PassOutcome outcome = pass(server, &diags);
    if (!interrupt_requested()) {
        end_pass(server, outcome, &diags);
        post(server, findings_json(&diags));
    }
    arena_free(&arena);
    return watch->rest_ms;
}

void watch_sensors_open(Server *server)
{
    Arena first = {0};
    SensorWatch *watch = server->sensors = NEW(&first, SensorWatch);
    *watch = (SensorWatch){.claimed_letters = json_object(),
                           .arena = first,
                           .threads.arena = &watch->arena,
                           .rest_ms = PASS_EVERY_MS,
                           .listening_since_ms = clock_ms(),
                           .deletion_findings = json_array()};
    watch->holder = random_hex(&watch->arena, 16);
    pthread_mutex_init(&watch->mutex, NULL);
}

/* If this fails, the lease runs out by itself. */
static void release_lease(const SensorWatch *watch)
{
    Arena arena = {0};
    Client *client = revision_connect(watch->loaded->revision, &(Diags){.arena = &arena}, false);
    if (client)
        client_send(client, &arena, &(Request){watch->release, .timeout_ms = RELEASE_TIMEOUT_MS});
    client_close(client);
    arena_free(&arena);
}

void watch_sensors_close(Server *server)
{
    SensorWatch *watch = server->sensors;
    EACH(i, watch->threads.entries)
        sensor_thread_close(watch->threads.entries.items[i].value);
    if (watch->release)
        release_lease(watch);
    loaded_sensors_release(watch->loaded);
    json_decref(watch->claimed_letters);
    json_decref(watch->deletion_findings);
    pthread_mutex_destroy(&watch->mutex);
    arena_free(&watch->release_arena);
    Arena arena = watch->arena;
    arena_free(&arena);
}
