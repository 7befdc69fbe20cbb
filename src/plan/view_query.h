/* view_query.h: a live view's query, made to read another table. */
#pragma once

#include "catalog/catalog.h"

/* With the table `stand_in` in the place of `input`. The former is in the catalog's database. */
Sql view_query_over(const Catalog *catalog, const Relation *view, const Relation *input,
                    const char *stand_in);

/* The same with anything that may follow FROM. */
Sql view_query_over_rows(const Catalog *catalog, const Relation *view, const Relation *input,
                         Sql rows);
