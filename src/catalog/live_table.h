/* live_table.h: a live table as a TableSpec. */
#pragma once

#include "catalog/catalog.h"
#include "resource/object.h"
#include "schema/table_diff.h"

/* Without what the server has added to `declared` by itself: the default granularity, and a
 * replicated form of the engine. */
TableSpec live_table_spec(Arena *arena, const Relation *table, const TableSpec *declared);

/* Such a result as it would be for another declaration, without reading the definition again. */
TableSpec live_table_spec_for(Arena *arena, const Relation *table, TableSpec live,
                              const TableSpec *declared);

/* From the table to the model: what cannot be changed without a new table. */
TableDiff live_table_shape_diff(Arena *arena, const Relation *table, const Model *model);
