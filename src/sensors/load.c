#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/term.h"
#include "base/text.h"
#include "compile/statements.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/python.h"
#include "sensors/codes.h"
#include "sensors/host.h"

#include <string.h>

const char *const sensor_event_names[] = {"AuditCompleted", "RunCompleted", NULL};

typedef struct {
    Diags *diags;
    const Manifest *manifest;
    Sensors *sensors;
    SensorHost host;
    bool lacks_python;
    Map providers; /* name to Span */
    Map found;     /* name to Sensor */
} SensorLoading;

static void report_no_python(SensorLoading *loading, const char *reason, const char *hint)
{
    Diag *diag = diag_error(loading->diags, CODE_SENSOR_LOAD, NOWHERE, "%s", reason);
    diag_hint(diag_about("sensors", diag), "%s", hint);
    loading->lacks_python = true;
}

/* Again after a file has taken the process with it. */
static bool start_host(SensorLoading *loading)
{
    Arena *arena = loading->diags->arena;
    const Sensors *sensors = loading->sensors;
    if (loading->host.is_running)
        return true;
    const char *failure = sensor_host_start(&loading->host, arena, sensors, "Loading sensors");
    if (failure)
        report_no_python(loading, failure, PYTHON_INSTALL_HINT);
    for (size_t i = 0; i < sensors->provider_files.count && loading->host.is_running; i++)
        sensor_host_load(&loading->host, arena, sensors, sensors->provider_files.items[i]);
    return loading->host.is_running;
}

static void keep_secrets(SensorLoading *loading)
{
    Arena *arena = loading->diags->arena;
    if (!loading->host.is_running)
        return;
    loading->sensors->secrets = (Strings){0};
    EACH(i, loading->host.secrets)
        PUSH(arena, loading->sensors->secrets, text_copy(arena, loading->host.secrets.items[i]));
}

static Span span_in(const Document *file, const Value *place)
{
    return python_line_span(file, value_integer(place, "line", 1));
}

/* What the file declares. Reports and returns NULL if it does not load. */
static const Value *import(SensorLoading *loading, const Document *file)
{
    if (!file || loading->lacks_python || interrupt_requested() || !start_host(loading))
        return NULL;
    const Value *reply =
        sensor_host_load(&loading->host, loading->diags->arena, loading->sensors, file);
    const char *error = value_text(reply, "error", NULL);
    keep_secrets(loading);
    if (error && python_is_too_old((int)value_integer(reply, "status", 0)))
        report_no_python(loading, error, PYTHON_CHOICE_HINT);
    else if (error)
        diag_error(loading->diags, CODE_SENSOR_LOAD, span_in(file, reply),
                   "the file does not load: %s", error)
            ->hint = value_text(reply, "hint", NULL);
    return error ? NULL : reply;
}

static bool check_provider_name(SensorLoading *loading, const char *name, Span span)
{
    Diags *diags = loading->diags;
    const Span *other = map_get(&loading->providers, name);
    Diag *diag = NULL;
    if (text_equal(name, "ctx") || text_equal(name, "context") || text_equal(name, "_ctx"))
        diag = diag_error(diags, CODE_BAD_NAME, span,
                          "a provider cannot be called '%s', which stands for the context", name);
    else if (!text_is_identifier(name) || !text_equal(name, text_lower(diags->arena, name)))
        diag = diag_error(diags, CODE_BAD_NAME, span,
                          "the provider is called '%s', but such a name has only lower-case "
                          "letters, digits and '_'",
                          name);
    else if (other) {
        diag = diag_error(diags, CODE_DUPLICATE_NAME, span, "there are two providers '%s'", name);
        diag_note(diag, *other, "the other one is here");
    }
    if (diag)
        diag_hint(diag, "give the class another provider_name");
    return !diag;
}

/* Where sensors are off, as in CI, nobody needs to have set their variables. */
static void add_provider(SensorLoading *loading, const Document *file, const Value *found)
{
    const char *name = value_text(found, "name", ""),
               *obstacle = value_text(found, "obstacle", NULL);
    Span *span = NEW(loading->diags->arena, Span);
    *span = span_in(file, found);
    if (!check_provider_name(loading, name, *span))
        return;
    map_put(&loading->providers, name, span);
    if (obstacle)
        diag_hint((loading->sensors->is_enabled ? diag_error : diag_warning)(
                      loading->diags, CODE_PROVIDER_SETTINGS, *span, "%s", obstacle),
                  "a provider's fields are read from the environment in which stb starts");
}

static void load_providers(SensorLoading *loading, const Document *file)
{
    const Value *reply = import(loading, file);
    const Entries *found = value_entries(reply, "providers");
    EACH(i, *found)
        add_provider(loading, file, found->items[i].value);
    if (reply)
        PUSH(loading->diags->arena, loading->sensors->provider_files, file);
    loading->sensors->lacks_providers |= !reply;
}

static const Strings *filter_at(Arena *arena, const Value *found, const char *key)
{
    if (!value_at(found, key))
        return NULL;
    Strings *names = NEW(arena, Strings);
    *names = value_texts(arena, value_at(found, key));
    return names;
}

static Sensor *read_sensor(Arena *arena, const Config *config, const Document *file,
                           const Value *found)
{
    Sensor *sensor = NEW(arena, Sensor);
    *sensor = (Sensor){
        .name = value_text(found, "name", ""),
        .description = value_text(found, "description", NULL),
        .span = span_in(file, found),
        .fingerprint = hash_text(arena, file->text),
        .runs_by_default = text_equal(value_text(found, "default_status", NULL), "running"),
        .timeout_ms = value_integer(found, "timeout_ms", 0),
        .providers = value_texts(arena, value_at(found, "providers")),
        .obstacle = value_text(found, "mistake", value_text(found, "obstacle", NULL)),
        .interval_ms = value_integer(found, "interval_ms", 0),
        .max_attempts = value_integer(found, "max_attempts", 1),
        .backoff_ms = value_integer(found, "backoff_ms", 0),
        .maximum_age_ms = value_integer(found, "maximum_age_ms", 0),
        .targets = filter_at(arena, found, "targets"),
        .triggers = filter_at(arena, found, "triggers"),
    };
    while (sensor->kind < SENSOR_POLLING &&
           !text_equal(sensor_event_names[sensor->kind], value_text(found, "on", NULL)))
        sensor->kind++;
    if (!sensor->maximum_age_ms)
        sensor->maximum_age_ms =
            1000 * value_integer(config_setting(config, "sensors.maximum_event_age"), "", 0);
    return sensor;
}

/* "a model", or NULL if nothing else has the name. A file's stem does not count as a name. */
static const char *namesake(Arena *arena, const Manifest *manifest, const char *name)
{
    EACH(i, manifest->tests) {
        if (text_equal(manifest->tests.items[i]->name, name) &&
            !text_equal(path_stem(arena, manifest->tests.items[i]->path), name))
            return "a test";
    }
    EACH(i, manifest->audits) {
        if (manifest->audits.items[i]->is_named &&
            text_equal(manifest->audits.items[i]->name, name))
            return "an audit";
    }
    return manifest_model(manifest, name)      ? "a model"
           : manifest_pipeline(manifest, name) ? "a pipeline"
                                               : NULL;
}

static void add_sensor(SensorLoading *loading, const Document *file, const Value *found)
{
    Diags *diags = loading->diags;
    Sensor *sensor = read_sensor(diags->arena, loading->sensors->config, file, found);
    const Sensor *twin = map_get(&loading->found, sensor->name);
    const char *other =
        twin ? "another sensor" : namesake(diags->arena, loading->manifest, sensor->name);
    if (other) {
        Diag *diag = diag_error(diags, CODE_DUPLICATE_NAME, sensor->span,
                                "sensor '%s' has the name of %s", sensor->name, other);
        if (twin)
            diag_note(diag, twin->span, "the other one is here");
        diag_hint(diag, "give its decorator another name=");
        return;
    }
    if (value_at(found, "mistake"))
        diag_hint(diag_error(diags, CODE_SENSOR_PARAMETER, sensor->span,
                             "sensor '%s' cannot be called: %s", sensor->name, sensor->obstacle),
                  "call a parameter 'ctx' for the context, or by the name of a provider");
    map_put(&loading->found, sensor->name, sensor);
}

static void load_sensors(SensorLoading *loading, const Document *file)
{
    const Entries *found = value_entries(import(loading, file), "sensors");
    EACH(i, *found)
        add_sensor(loading, file, found->items[i].value);
}

const Sensors *sensors_load(Diags *diags, const Manifest *manifest, const Strings *secrets,
                            SensorPrinter *print)
{
    Arena *arena = diags->arena;
    const Config *config = manifest->config;
    Sensors *sensors = NEW(arena, Sensors);
    *sensors =
        (Sensors){config, value_integer(config_setting(config, "sensors.enabled"), "", 0),
                  value_integer(config_setting(config, "sensors.tick_retention_days"), "", 0),
                  .secrets = *secrets, .print = print};
    SensorLoading loading = {diags, manifest, sensors, .providers.arena = arena,
                             .found.arena = arena};
    Strings paths = files_below(diags, config->root, "providers");
    EACH(i, paths) {
        if (path_name(paths.items[i])[0] != '_' && files_match(diags, paths.items[i], ".py"))
            load_providers(&loading, files_read(diags, config->root, paths.items[i]));
    }
    paths = files_below(diags, config->root, "sensors");
    EACH(i, paths) {
        if (!strstr(paths.items[i], "/_") && files_match(diags, paths.items[i], ".py"))
            load_sensors(&loading, files_read(diags, config->root, paths.items[i]));
    }
    sensor_host_stop(&loading.host);
    Strings names = map_sorted_keys(arena, &loading.found);
    EACH(i, names)
        PUSH(arena, sensors->list, map_get(&loading.found, names.items[i]));
    manifest_silence_warnings(manifest, diags);
    return sensors;
}

static void print_to_stderr(const char *line)
{
    Arena scratch = {0};
    fprintf(stderr, "%s\n", term_printable(&scratch, line));
    arena_free(&scratch);
}

void sensors_check(Diags *diags, const Manifest *manifest)
{
    Strings secrets = render_secret_values(diags->arena, manifest);
    Connection connection = {0};
    config_connection(manifest->config, &(Diags){.arena = diags->arena}, &connection);
    if (connection.password)
        PUSH(diags->arena, secrets, connection.password);
    sensors_load(diags, manifest, &secrets, print_to_stderr);
}

const Sensor *sensors_find(const Sensors *sensors, const char *name)
{
    EACH(i, sensors->list) {
        if (text_equal(sensors->list.items[i]->name, name))
            return sensors->list.items[i];
    }
    return NULL;
}
