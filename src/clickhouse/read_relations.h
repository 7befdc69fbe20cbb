/* read_relations.h: a database's tables, views and dictionaries, with their columns. */
#pragma once

#include "clickhouse/definition_cache.h"

/* The databases whose tables can be listed without asking a foreign server. */
#define ORDINARY_DATABASES_SQL                                                                     \
    "database IN (SELECT name FROM system.databases WHERE name != 'system'"                        \
    " AND engine IN ('Atomic', 'Ordinary', 'Replicated', 'Shared'))"

/* How many relations the server has, so that a large query can be split among its threads. */
typedef struct {
    int64_t own, elsewhere;
} RelationCounts;

/* Adds the relations of the catalog's database, and the views and queues of other databases, which
 * may feed or read them. Asks for no definition that `cache` has, and saves the others to it. */
Reply relations_read(Client *client, Catalog *catalog, RelationCounts counts,
                     const DefinitionCache *cache);

/* Adds a source's table in another database, "database.name", if it exists. */
Reply relations_read_adopted(Client *client, Catalog *catalog, const char *name);
