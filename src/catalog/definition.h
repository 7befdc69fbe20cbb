/* definition.h: reading a relation's parts out of the statement that the server gives for it. */
#pragma once

#include "catalog/catalog.h"

/* Adds a relation. `definition` is the catalog's create_table_query for a view of any kind or a
 * dictionary, and its engine_full for a table. */
Relation *catalog_add(Catalog *catalog, const char *database, const char *name, const char *engine,
                      const char *definition);

/* How the name of a table starts that a materialized view without TO has made for itself. */
#define INNER_TABLE_PREFIX ".inner"

/* Makes such a table the target of its view, whose definition does not name it. */
void catalog_tie_inner_table(Catalog *catalog, const char *view_name, const char *table_name);

/* Whether its engine hands out each row once, as Kafka does. */
bool relation_is_queue(const Relation *relation);
