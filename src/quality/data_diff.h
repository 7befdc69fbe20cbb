/* data_diff.h: how the rows of two versions of a model differ, worked out inside ClickHouse. */
#pragma once

#include "quality/measure.h"

typedef enum { SIDE_FROM, SIDE_TO, SIDES } Side;

typedef struct {
    const char *key; /* as text; NULL if rows are not matched by one */
    Strings
        values[SIDES]; /* of the shared columns, NULL for NULL; empty where a side lacks the row */
} Sample;

typedef struct {
    const Relation *relation[SIDES]; /* set by the caller */

    Strings columns;         /* those that both have */
    const char *cutoff_name; /* the lineage column that bounds both sides, or NULL */
    Sql cutoff;              /* that bound, as a condition */
    Sql key;                 /* SQL by which rows are matched; NULL if whole rows are, as bags */
    int64_t rows[SIDES], only[SIDES];
    int64_t changed_rows; /* matched, with a value that differs */
    /* For each of `columns`: the matched rows in which it differs. Without a key, how many of its
     * values were replaced at least. */
    int64_t *differing;
    LIST(Sample) samples;
    const char *error; /* why the server could not compare them, or NULL */
} DataDiff;

typedef LIST(DataDiff *) DataDiffs;

/* Fills them all in. A failure other than the refusal of a query is left in `measuring`. */
void data_diff_run(QuerySeries *measuring, const Catalog *catalog, const DataDiffs *diffs);

/* How many rows are not the same on both sides. */
int64_t data_diff_size(const DataDiff *diff);

/* data_cutoff.c: gives each diff whose sides both have lineage a cutoff, and waits until the rows
 * up to it have reached both. */
void cutoffs_settle(QuerySeries *measuring, const Catalog *catalog, const DataDiffs *diffs);
