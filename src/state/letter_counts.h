/* letter_counts.h: how many dead letters the models of a build have. */
#pragma once

#include "clickhouse/client.h"
#include "plan/plan.h"

typedef struct {
    const char *model;
    int64_t rows, new_rows;
    const char *table;
} LetterCount;

typedef LIST(LetterCount) LetterCounts;

/* For each model in scope that quarantines and has any. Those of the last `recent_ms` are new.
 * If they cannot be read, there are none to report. */
LetterCounts letter_counts_read(Client *client, const Plan *plan, int64_t recent_ms);
