/* column_lineage.h: which columns of its inputs each column of a model is computed from. A column
 * that only filters, joins or groups rows is not counted. */
#pragma once

#include "compile/column_origins.h"

typedef struct {
    ColumnKey from, to;
} ColumnLink;

typedef LIST(ColumnLink) ColumnLinks;

/* A column that may have more links than were found. */
typedef struct {
    ColumnKey column;
    const char *reason;
} ColumnGap;

typedef LIST(ColumnGap) ColumnGaps;

typedef struct {
    ColumnLinks links;
    ColumnGaps gaps;
} ColumnLineage;

/* The links that lead to a column from the sources, and those that lead on from it. They are all
 * that there are only if there is no gap. */
ColumnLineage column_lineage_trace(Arena *arena, const Manifest *manifest, ColumnKey column);
