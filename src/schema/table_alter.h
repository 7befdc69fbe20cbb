/* table_alter.h: the differences that ALTER TABLE can apply without a rebuild. */
#pragma once

#include "schema/table_diff.h"

bool table_difference_is_alterable(const TableDifference *difference);

/* The first that is not, or NULL. */
const TableDifference *table_diff_first_unalterable(const TableDiff *diff);

/* What follows ALTER TABLE and its name, for one that is. */
Sql table_alter_command(Arena *arena, const TableDifference *difference);

/* False only if every row is known to live at least as long under `after`. NULL is no TTL. */
bool ttl_may_shorten(Arena *arena, const char *before, const char *after);

/* What applying it does to the rows that are there, as a clause; NULL if nothing. */
const char *table_alter_cost(Arena *arena, const TableDifference *difference);
