/* meaning.h: whether what stands in a database is what a model says. The catalog must have been
 * through catalog_read_views (clickhouse/read_views.h). */
#pragma once

#include "catalog/catalog.h"
#include "resource/model.h"
#include "schema/table_diff.h"

/* NULL if the live view (materialized, refreshable or plain) or dictionary `live` gives the rows
 * that `model` would; else one clause that says how they differ. `table` is the live table that it
 * fills, or NULL. Where it cannot be shown that they are the same, they differ. */
const char *meaning_query_difference(const Catalog *catalog, const Model *model,
                                     const Relation *live, const Relation *table);

/* How the live table differs from what the model declares (columns, storage); an empty list if
 * adopting it changes nothing. Left out is what no model can declare: constraints, and the default
 * of a column that the query selects. A view, a dictionary and a model with `into` have none. */
TableDiff meaning_table_differences(const Catalog *catalog, const Model *model,
                                    const Relation *table);
