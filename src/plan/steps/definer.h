/* definer.h: work views that run as stb's user, and not as whoever inserts. */
#pragma once

#include "catalog/catalog.h"
#include "sql/quote.h"

/* The two parts of such a view's definition. Both are empty for any other view. */
typedef struct {
    Sql security; /* before AS */
    Sql settings; /* after the query */
} Definer;

/* The view gets that user's profile too, without the overrides that stb sends with its own
 * statements. A setting such as `offset` would drop its rows, so its query has to bear them. */
Definer definer_if(Arena *arena, const Catalog *catalog, bool has_definer);
