/* catch_up.h: how far a staged table is behind the rows that it should hold.
 *
 * A table behind a selective filter looks late whenever its last match is old. So where the figures
 * say "behind", its own query is run over the input that it seems to have missed, and if that
 * yields nothing, it has caught up. */
#pragma once

#include "quality/measure.h"

typedef enum { LAG_UNKNOWN, LAG_BY_OFFSETS, LAG_BY_TIME } LagKind;

typedef struct {
    /* Set by the caller. All but `staged` may be NULL. */
    const Relation *staged, *published, *input;
    const char *const *input_roles; /* the input's columns, by Role */
    int64_t maximum_lag_seconds;

    LagKind kind;
    const char *time_column;
    double lag_seconds; /* the worst */
    bool is_filtered;   /* it only seemed to be behind */
    struct {
        int64_t published, staged, compared; /* partitions */
        int64_t missing, untimed, lagging;
        int64_t widest_gap;
        double average_gap, average_lag_seconds;
    } offsets;
    const char *published_range[2], *staged_range[2]; /* LAG_BY_TIME: lowest and highest */
} CatchUp;

void catch_up_measure(QuerySeries *measuring, CatchUp *catch_up);
