/* table_alter.h: the differences that ALTER TABLE can apply without a rebuild. */
#pragma once

#include "schema/table_diff.h"

bool table_difference_is_alterable(const TableDifference *difference);

/* The first that is not, or NULL. */
const TableDifference *table_diff_first_unalterable(const TableDiff *diff);

/* Whether a table with the new definition can take the old one's parts as they are. */
bool table_difference_keeps_parts(const TableDifference *difference);

/* What follows ALTER TABLE and its name, for one that is alterable, and not PART_COMMENT, a derived
 * column or a column's new TTL. */
Sql table_alter_command(Arena *arena, const TableDifference *difference);

/* For differences in derived columns: the commands that add or change some, and those that drop the
 * others. Each list makes one statement. */
SqlList table_column_commands(Arena *arena, const TableDiff *derived, const TableSpec *after);
SqlList table_column_drops(Arena *arena, const TableDiff *derived, const TableSpec *before);

/* The command that brings the old parts up to a new index, projection or TTL; else NULL. */
Sql table_materialize_command(Arena *arena, const TableDifference *difference);

/* Commands are sent in the order of this number, which is below TABLE_ALTER_ROUNDS. */
enum { TABLE_ALTER_ROUNDS = 3 };
int table_alter_round(const TableDifference *difference);

/* False only if every row is known to live at least as long under `after`. NULL is no TTL. */
bool ttl_may_shorten(Arena *arena, const char *before, const char *after);

/* What applying it does to the rows that are there, as a clause; NULL if nothing. */
const char *table_alter_cost(Arena *arena, const TableDifference *difference);
