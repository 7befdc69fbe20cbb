/* backfill_plan.h: how files get into a landing table and its models, all at once or not at all.
 *
 *     file -> messages -+-> a copy of the landing table -> copies of the views and tables below it
 *                       +-> the tally
 *
 * The files are inserted into empty copies, where no reader sees them and no failure does harm
 * (copies.h). What the tally then says decides whether they land (backfill_check.h). To land
 * them, the copies' parts are moved to the live tables (moves.h). So each row is written once, and
 * the source is never paused. */
#pragma once

#include "plan/backfill/load_records.h"
#include "plan/backfill/request.h"
#include "plan/flow/flow.h"

/* What a table of the flow is to get. */
typedef struct {
    Strings partitions; /* their ids, on any shard */
    int64_t expired;    /* the rows that are past its TTL already */
} TableTally;

typedef struct {
    const Catalog *catalog;
    const BackfillRequest *request;
    HistoryFiles files;
    LoadRecords records;
    Flow flow;

    /* In the names of the work objects, so that no late statement of a killed run finds them. */
    int64_t stamp;
    TableTally *tables; /* once the files have been read: by their place in the flow */
} BackfillPlan;
