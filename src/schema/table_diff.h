/* table_diff.h: how two tables differ. Text is made from the differences, and never read back. */
#pragma once

#include "schema/table_spec.h"

typedef struct {
    TablePart part;
    const char *name;           /* of the column, setting or element; else NULL */
    const char *before, *after; /* as SQL; NULL where that side has none */
} TableDifference;

typedef LIST(TableDifference) TableDiff;

/* Spelling is no difference: `BIGINT` is `Int64`, and a setting that is DEFAULT is absent. */
TableDiff table_diff(Arena *arena, const TableSpec *before, const TableSpec *after);

/* A copy that outlives the tables that were compared. */
TableDiff table_diff_copy(Arena *arena, const TableDiff *diff);

/* Whether it is in the list of columns, as opposed to how they are stored. */
bool table_difference_is_of_columns(const TableDifference *difference);

bool table_difference_is_of_derived(const TableDifference *difference);
bool table_difference_is_of_comment(const TableDifference *difference);

/* The differences in columns, engine, sorting key and partition key; and in the primary key, if the
 * second table names one. */
TableDiff table_diff_of_shape(Arena *arena, const TableDiff *diff);

/* The difference in the same part, or NULL. */
const TableDifference *table_diff_find(const TableDiff *diff, const TableDifference *like);

/* A line for each, which starts with '+', '-' or '~'. */
Strings table_diff_lines(Arena *arena, const TableDiff *diff);
