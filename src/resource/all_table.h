/* all_table.h: the Distributed table that reads a table on all shards. Every shard has its own rows
 * in the usual tables. */
#pragma once

#include "base/arena.h"
#include "resource/object.h"

#define ALL_SUFFIX "_all"

/* The name of the Distributed table over `relation`. */
const char *shards_all_name(Arena *arena, const char *relation);

/* What follows FROM to read a table on all shards, without a Distributed table. */
Sql shards_table_function(Arena *arena, const char *cluster, const char *database,
                          const char *table);

Sql all_table_engine(Arena *arena, const char *cluster, const char *database, const char *table);

/* The Distributed table `<name>_all` over `table`, which is created or replaced. */
Sql all_table_sql(Arena *arena, const char *cluster, const char *database, const char *name,
                  const char *table);

/* As an object of the owner of `table`. */
Object all_table_object(Arena *arena, const Object *table);
