/* same_rows.h: whether a query gives the rows of a live view or dictionary. */
#pragma once

#include "catalog/catalog.h"
#include "sql/tree.h"

/* NULL if `query`, whose outer columns are aliased casts and whose tables have their live names,
 * fills `columns` as `live` does. Else how they differ, as a clause that calls `query` the model.
 */
const char *rows_difference(const Catalog *catalog, const char *query, const Relation *live,
                            const Columns *columns);

/* The text of a live query, for a SELECT around it. An output whose name the server makes from an
 * expression with a relation in it gets that name as an alias, since a ref would change it. */
const char *query_as_subquery(const Catalog *catalog, const SqlNode *query,
                              const Columns *selected);

/* SQL for the value that a column of this type gets if nothing fills it. */
const char *type_default_sql(Arena *arena, const char *type);
