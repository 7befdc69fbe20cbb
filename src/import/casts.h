/* casts.h: a live query with a cast on each column, as a model must have. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    const Relation *view;
    const Columns *filled; /* all the columns of its table, or its own */
    Columns wanted;        /* those of them that the model selects, in order */
    bool must_wrap;
} CastRequest;

/* The casts stand in the query's own list where that provably gives the same rows, and else in a
 * SELECT around it. Returns NULL, and why in `*problem`, if neither does. */
const char *query_with_casts(const Catalog *catalog, const CastRequest *request,
                             const char **problem);
