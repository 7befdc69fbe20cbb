/* kept_tables.h: a displaced table that held the only copy of some history is kept for a while. Its
 * name says since when, and its stamp whose it is. */
#pragma once

#include "catalog/catalog.h"

enum { KEPT_DAYS = 7 };

const char *kept_table_name(Arena *arena, const char *relation, int64_t displaced_ms);

/* The relation that a kept table was, or NULL for a name of any other form. */
const char *kept_table_origin(const char *name);

/* The names of this project's that have been kept for long enough, sorted. */
Strings kept_tables_expired(const Catalog *catalog);
