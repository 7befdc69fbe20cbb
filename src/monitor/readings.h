/* readings.h: what the warehouse and the brokers say of a project right now. Reading changes
 * nothing. ui/src/api/types/warehouse.ts declares both documents. Times are milliseconds since 1970
 * by the warehouse's clock, and what is unknown is null. */
#pragma once

#include "clickhouse/json_queries.h"
#include "compile/manifest.h"

/* The search for repeated rows reads whole landing tables, so one who reads again and again keeps
 * its result here. Start with zeroes, and release `by_model` at the end. */
typedef struct {
    json_t *by_model;
    int64_t read_at, due_ms;
    size_t troubles;
} RepeatsMemo;

/* Ask this first, since a server that hangs would hold up a reading for minutes. Reports if not. */
bool warehouse_answers(JsonQueries *queries);

/* Reports and returns NULL if the warehouse cannot be read at all. A part that it refuses is null,
 * and the reason is under `errors`. */
json_t *warehouse_read(JsonQueries *queries, const Manifest *manifest, RepeatsMemo *memo);

/* Each Kafka source's offsets, and the topics on its brokers. `names` is NULL for all sources. */
json_t *brokers_read(Arena *arena, const Manifest *manifest, const Map *names);
