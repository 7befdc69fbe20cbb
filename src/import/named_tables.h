/* named_tables.h: the relations that a query names, as the catalog has them. */
#pragma once

#include "catalog/catalog.h"
#include "sql/tree.h"

/* A name in a query. `relation` is NULL unless the catalog has seen it. */
typedef struct {
    const char *database, *name;
    const Relation *relation;
} NamedTable;

NamedTable table_named(const Catalog *catalog, const char *database, const char *name);

/* What `node` names, or a NULL `name`. It names a relation after FROM or JOIN, after IN, or as the
 * first argument of dictGet, joinGet and their relatives. */
NamedTable table_named_by(const Catalog *catalog, const SqlNode *node);

/* Whether the node is the right side of any kind of IN; and the first argument of such a call. */
bool node_follows_in(Arena *arena, const SqlNode *node);
bool node_is_looked_in(const SqlNode *node);

/* Where the rows are that a SELECT of it reads: a materialized view stands for its table. */
const Relation *relation_behind(const Relation *relation);

/* The table that a Distributed one reads on each shard; a NULL `name` for any other relation. */
NamedTable relation_spread_over(const Catalog *catalog, const Relation *relation);

/* The name under which readers know it: that of its view, for an inner table. */
const char *relation_public_name(const Relation *relation);
