/* definition_cache.h: the definitions that a server spelt out last time, in a file of the project.
 *
 * ClickHouse parses a file for each CREATE statement that it is asked for, which takes seconds for
 * a large database. A definition is used again only while its relation has the same stamp. Nothing
 * is ever changed on the word of this file: a run that holds the lock reads the server again. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* For a row of system.tables: text that differs after any change of the definition, or '' if no
 * such text is known. The time is that of the relation's file, to the second, so it proves nothing
 * until that second is well past. Only an Atomic database is sure to have that file and a UUID. */
#define DEFINITION_STAMP_SQL                                                                       \
    "if(toUnixTimestamp(metadata_modification_time) BETWEEN 1 AND toUnixTimestamp(now()) - 2"      \
    " AND database IN (SELECT name FROM system.databases WHERE engine = 'Atomic'),"                \
    " concat(toString(uuid), ' ', toString(toUnixTimestamp(metadata_modification_time))), '')"

typedef struct {
    const char *database, *name, *stamp;
    const char *definition, *create_sql; /* as in a Relation */
    Columns columns;
} CachedDefinition;

typedef struct {
    Arena *arena;
    const char *path;
    const char *spelling; /* a hash of what decides how the server spells; NULL to keep nothing */
    Map by_stamp;
} DefinitionCache;

/* An empty cache for what this server, of that version, shows this user of the target. */
DefinitionCache definition_cache_open(Arena *arena, const Client *client, const Config *config,
                                      const char *version);

/* Reads the file. One that is absent, damaged or of another spelling leaves the cache empty. */
void definition_cache_load(DefinitionCache *cache);

/* NULL unless the relation is known under this very stamp. */
const CachedDefinition *definition_cache_find(const DefinitionCache *cache, const char *database,
                                              const char *name, const char *stamp);

typedef struct {
    const Relation *relation;
    const char *stamp;
} StampedRelation;

typedef LIST(StampedRelation) StampedRelations;

/* Replaces the file, if these are many and some are new to it. A failure only costs time later. */
void definition_cache_save(const DefinitionCache *cache, const StampedRelations *relations);
