/* gaps.h: signs that a table no longer has every row that was inserted into it. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    const char *reason; /* "it has a TTL"; NULL if nothing suggests that rows are gone */
    bool is_expiry;     /* and then only its oldest would be */
} Gaps;

/* A query for one value, which reads next to nothing unless the table has a TTL. NULL if
 * there is nothing to ask. */
Sql gaps_query(const Catalog *catalog, const Relation *table, bool is_landing);

/* `answer` is that value, or NULL. */
Gaps gaps_judge(Arena *arena, const Relation *table, const char *answer);
