/* status.h: the rules that decide whether a project is healthy. `stb status`, the metrics and the
 * pages all show this one document, which docs/monitoring.md describes. */
#pragma once

#include "compile/manifest.h"

#include <jansson.h>

typedef struct {
    const Manifest *manifest; /* NULL if the project has never compiled */
    const Map *names;         /* of the sources and models to judge; NULL for all */
    /* See readings.h. Each is NULL, or lacks a name, until it has been read. */
    const json_t *warehouse, *brokers;
    bool is_broken;              /* the project's files, as they are now, do not compile */
    const Diag *warehouse_error; /* why it cannot be read, or NULL */
} StatusFacts;

json_t *status_json(Arena *arena, const StatusFacts *facts);

/* What --select means here: those models and sources, and all that feeds them. NULL without a
 * selector. Reports those that name nothing. */
const Map *status_select(Diags *diags, const Manifest *manifest, const Strings *selectors);

/* How long to wait before the next reading, if the last took `worked_ms`. That is `usual_ms`, or
 * more if a large warehouse would otherwise be kept busy by being looked at. */
int64_t status_rest_ms(int64_t worked_ms, int64_t usual_ms);

/* For a terminal. */
const char *status_text(Arena *arena, const json_t *status, bool colour);

/* In Prometheus's text format. What is unknown has no sample. */
const char *status_metrics(Arena *arena, const json_t *status);

/* The verdict and the problems, without their causes, which may quote rows. */
json_t *status_summary_json(const json_t *status);
