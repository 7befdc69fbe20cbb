/* backfill_reads.h: what a backfill's plan is told by the servers, besides the catalog. Each fills
 * in a part of the plan, or reports and returns false. */
#pragma once

#include "clickhouse/client.h"
#include "plan/backfill/backfill_plan.h"

bool backfill_read_flow(Client *client, Diags *diags, BackfillPlan *plan);
bool backfill_read_records(Client *client, Diags *diags, BackfillPlan *plan);

/* The rest are for when the files have been read. The first also marks those that have no rows. */
bool backfill_read_tally(Client *client, Diags *diags, BackfillPlan *plan);
bool backfill_read_tables(Client *client, Diags *diags, BackfillPlan *plan);
bool backfill_read_overlap(Client *client, Diags *diags, const BackfillPlan *plan,
                           int64_t *messages);
