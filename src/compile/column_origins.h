/* column_origins.h: the columns of its inputs that one column of a model's query is computed from.
 */
#pragma once

#include "compile/manifest.h"

/* A column of a source or a model. */
typedef struct {
    const char *owner, *name;
} ColumnKey;

typedef struct {
    LIST(ColumnKey) columns;
    const char *doubt;   /* why it may come from more columns of the inputs, or NULL */
    const char *outside; /* that it comes from a table which is not the project's, or NULL */
} ColumnOrigins;

typedef struct OriginFinder OriginFinder;

/* The finder and all that it finds live in `arena`. */
OriginFinder *column_origins_open(Arena *arena, const Manifest *manifest, const Model *model);
ColumnOrigins column_origins_find(OriginFinder *finder, const char *column);
