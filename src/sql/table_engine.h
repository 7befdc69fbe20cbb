/* table_engine.h: what kind of engine a table has, apart from how it is replicated. */
#pragma once

#include "sql/quote.h"
#include "sql/tree.h"

/* `engine` as an AST_CALL without a Replicated or Shared prefix, and without the Keeper path and
 * replica name that come with one. NULL if it does not parse. */
const SqlNode *sql_local_engine(Arena *arena, const char *engine);

/* The same as SQL. */
Sql local_engine_sql(Arena *arena, const char *engine);

/* Without its arguments. */
const char *engine_name(Arena *arena, const char *engine);

/* "ReplicatedSummingMergeTree('/a', 'b')" is "SummingMergeTree". */
const char *engine_family(Arena *arena, const char *engine);

/* Whether a table of this family replaces, sums or cancels rows when it merges. */
bool family_merges_rows(const char *family);

/* Whether it is a Replicated or Shared form. */
bool engine_is_replicated(const char *engine);

/* Whether it is Null, whose table only passes rows on to its views. */
bool engine_stores_nothing(Arena *arena, const char *engine);
