/* details_record.h: a table's details, in the sense of table_with_details, as a build records them.
 * This is a stored format. */
#pragma once

#include "schema/table_spec.h"

#include <jansson.h>

/* A new object, which is empty if the table has no details. */
json_t *details_json(const TableSpec *table);

/* It has only the columns with details; those that are derived have their types. */
TableSpec details_read(Arena *arena, const json_t *details);
