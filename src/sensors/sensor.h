/* sensor.h: the sensors that a project declares. Only `stb dev` and `stb check` load them, so that
 * no other command needs their packages or their secrets. */
#pragma once

#include "compile/manifest.h"

typedef enum { SENSOR_ON_AUDITS, SENSOR_ON_RUNS, SENSOR_POLLING } SensorKind;

/* The Python class of each kind's events; NULL for a polling sensor. */
extern const char *const sensor_event_names[];

typedef struct {
    const char *name;
    const char *description; /* or NULL */
    Span span;               /* its decorator's line; the document is its whole file */
    const char *fingerprint;
    SensorKind kind;
    bool runs_by_default;
    int64_t timeout_ms;
    Strings providers;
    const char *obstacle; /* why it cannot be called, or NULL; its events wait meanwhile */

    int64_t interval_ms; /* of a polling sensor; the rest is of the others */
    int64_t max_attempts, backoff_ms;
    int64_t maximum_age_ms;            /* its own or the project's; 0 for none */
    const Strings *targets, *triggers; /* NULL for all */
} Sensor;

/* Gets a line that users' code has printed, or one about it. Called from any thread. */
typedef void SensorPrinter(const char *line);

/* It never changes once loaded, so threads may share it. */
typedef struct {
    const Config *config;
    bool is_enabled;
    int64_t retention_days;                /* 0 keeps all ticks */
    LIST(const Sensor *) list;             /* sorted by name */
    LIST(const Document *) provider_files; /* those that load */
    bool lacks_providers;                  /* some do not */
    Strings secrets;                       /* the project's and the providers' */
    SensorPrinter *print;
} Sensors;

/* Imports providers/ and sensors/ in a child process, unless they have no files. Never NULL: a file
 * that does not load is reported and left out. */
const Sensors *sensors_load(Diags *diags, const Manifest *manifest, const Strings *secrets,
                            SensorPrinter *print);

/* Loads them only for the findings. What they print goes to stderr. */
void sensors_check(Diags *diags, const Manifest *manifest);

/* NULL for an unknown name. */
const Sensor *sensors_find(const Sensors *sensors, const char *name);
