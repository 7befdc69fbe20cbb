/* driver.h: which of the tables that a materialized view reads is the one whose inserts run it.
 * That need not be the first that it names, since a CTE or a subquery may come before. */
#pragma once

#include "catalog/catalog.h"
#include "sql/tree.h"

/* The AST_TABLE whose inserts run the query of a materialized view: the leftmost. NULL if none. */
const SqlNode *query_driver(const SqlNode *query);

/* The same for any live view. NULL if it reads nothing. */
const Relation *view_leftmost_table(Arena *arena, const Relation *view);

/* That table, but NULL for a refreshable view, which no insert runs. */
const Relation *view_driver(Arena *arena, const Relation *view);
