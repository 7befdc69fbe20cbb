/* agreement.h: one Catalog out of the catalogs of a cluster's nodes, and where those differ. */
#pragma once

#include "catalog/catalog.h"

/* `catalogs` has a catalog of each node. The result has the first one's records, the relations
 * that any has, and the rows of all shards. In it, a view that reads `<table>_all` counts as
 * reading the table. */
Catalog *agreement_merge(Catalog *const *catalogs);

/* These return a clause such as "'tbl__a' is missing on ch2:8123", or NULL if all is well. */

/* The nodes differ in the relation, which may be NULL. */
const char *agreement_flaw(Arena *arena, const Relation *relation);

/* The cluster lacks a Distributed table `<name>_all` over `table`. */
const char *agreement_all_flaw(const Catalog *catalog, const char *name, const char *table);

/* The table, which may be NULL, is not replicated although there are replicas. */
const char *agreement_replication_flaw(const Catalog *catalog, const Relation *table);

/* Any of the three, for a model's table or view. */
const char *agreement_model_flaw(const Catalog *catalog, const Relation *relation);

/* The Distributed table `<name>_all` if there is one, else NULL. */
const Relation *agreement_all_table(const Catalog *catalog, const char *name);
