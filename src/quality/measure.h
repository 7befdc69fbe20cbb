/* measure.h: reading figures from the tables of deployments, which may take any time. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* A series of queries. Once one has failed, the rest are not sent and have no rows. */
typedef struct {
    Client *client;
    Arena *arena;
    Reply failure;
} QuerySeries;

Rows measure_rows(QuerySeries *measuring, Sql sql, size_t width);

/* The one cell of the answer, or NULL. */
const char *measure_value(QuerySeries *measuring, Sql sql);

/* Its merged rows; -1 if it is NULL. */
int64_t measure_count(QuerySeries *measuring, const Relation *relation);

/* Forgets a failure that is the server's refusal of one statement, and returns its reason. NULL if
 * there was none, or the failure is one that ends all work. */
const char *measure_forgive(QuerySeries *measuring);

bool merges_rows(Arena *arena, const Relation *relation);

/* The relation as it follows FROM, on all shards, with FINAL where its engine merges rows. */
Sql merged_rows(Arena *arena, const Relation *relation);

/* Whether its engine adds rows up, so that its columns no longer say where a row came from. */
bool sums_rows(Arena *arena, const Relation *relation);
