/* store.h: the sensors' five tables in the target database, as one thread sees them for a while.
 * The first failure is reported, and after it reads return nothing and writes return false. So
 * check `has_failed` before acting on the absence of rows. */
#pragma once

#include "catalog/metadata.h"
#include "clickhouse/client.h"

typedef struct {
    Client *client;
    Diags *diags;
    Arena *arena; /* for what is read; that of `diags` unless the caller sets another */
    const Config *config;
    bool has_failed;
    bool has_database;
    Prefixes prefixes;
    Strings tables;          /* the metadata tables that exist */
    int64_t clock_offset_ms; /* from clock_ms to the warehouse's time */
} SensorStore;

/* Only reads. A NULL `client` is a failure that has been reported. */
SensorStore sensor_store_open(Client *client, Diags *diags, const Config *config);

/* Creates those of the five tables that are missing. */
bool sensor_store_prepare(SensorStore *store);

/* The warehouse's time, in milliseconds since 1970. It errs on the early side. */
int64_t sensor_store_now(const SensorStore *store);

bool sensor_store_has(const SensorStore *store, MetadataTable table);

/* What follows FROM. */
Sql sensor_store_table(const SensorStore *store, MetadataTable table);

/* `SELECT <columns> FROM <table> <rest>`. A table that is absent has no rows. */
Rows sensor_store_rows(SensorStore *store, MetadataTable table, size_t width, Sql columns,
                       Sql rest);

/* The same as a new array of objects. */
json_t *sensor_store_objects(SensorStore *store, MetadataTable table, Sql columns, Sql rest);

/* The INSERT of an object, or an array of them. Takes over the reference. */
Sql sensor_store_insertion(const SensorStore *store, MetadataTable table, json_t *rows);

/* Sends a statement that changes the tables, even after an interrupt. */
bool sensor_store_write(SensorStore *store, Sql sql);

bool sensor_store_insert(SensorStore *store, MetadataTable table, json_t *rows);

/* Starts a mutation, and does not wait for it. */
bool sensor_store_delete(SensorStore *store, MetadataTable table, Sql condition);

/* The names of the other projects that have built in this database. */
Strings sensor_store_neighbours(SensorStore *store);

/* A time as a value of a row, and as an expression. */
json_t *sensor_time_json(Arena *arena, int64_t milliseconds);
Sql sensor_time_sql(Arena *arena, int64_t milliseconds);
