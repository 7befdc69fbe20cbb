/* parts.h: the parts of warehouse_read. Private to this folder. */
#pragma once

#include "catalog/catalog.h"
#include "monitor/readings.h"

typedef struct {
    Arena *arena;
    JsonQueries *queries;
    const Manifest *manifest; /* under the names that the database has */
    const Catalog *catalog;
    int64_t changed_at; /* when a definition in the database last changed */

    /* Each is NULL if it could not be read. */
    json_t *activity, *consumers, *refreshes, *reloads, *repeats;
    json_t *arrivals;
    json_t *sources; /* by name, once they have been read */
} Survey;

/* What the project calls a model or source of the survey's manifest, if it is yet to be renamed. */
const char *survey_name(const Survey *survey, const char *name);

/* By table, its `state` and when it was last written. */
json_t *activity_read(JsonQueries *queries, const Catalog *catalog);

/* A row for each consumer of the database's Kafka tables; and the state of one table's. */
json_t *consumers_read(JsonQueries *queries, const Catalog *catalog);
json_t *consumer_read(const Survey *survey, const Source *source, const Relation *table);

/* The landed message on which `view` throws the error `code`, or NULL if none is found soon. */
json_t *blocking_message_find(const Survey *survey, const Source *source, const Relation *view,
                              int64_t code);

/* By view, its last and next refresh. */
json_t *refreshes_read(JsonQueries *queries, const Catalog *catalog);

/* By dictionary, the error of its last load if that failed. */
json_t *reloads_read(JsonQueries *queries, const Catalog *catalog);

/* By model, whether it holds repeated rows. One of which that is unknown is left out. */
json_t *repeats_read(const Survey *survey, RepeatsMemo *memo);

/* By source, the times and offsets of its rows, or the `error` that keeps them from being read. */
json_t *arrivals_read(const Survey *survey);

json_t *source_read(const Survey *survey, const Source *source);
json_t *model_read(const Survey *survey, const Model *model);

/* "fresh", "lagging" or "stalled"; NULL without a policy. `newest_ms` is 0 for no rows. */
const char *freshness_name(Freshness policy, int64_t newest_ms, int64_t now_ms);

/* Whether the server counts its rows and bytes. */
bool relation_has_size(const Relation *relation);

/* Disks, memory and running work. */
json_t *capacity_read(JsonQueries *queries, json_t *consumers);
