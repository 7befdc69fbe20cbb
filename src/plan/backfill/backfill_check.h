/* backfill_check.h: what speaks against a backfill, before its files are read and after. */
#pragma once

#include "plan/backfill/backfill_plan.h"

/* Reports and returns false unless the source is built as the project declares it, and is its. */
bool review_source(Diags *diags, const Catalog *catalog, const Source *source);

/* Warns of where the tables will not be as a rebuild would leave them, or as a user may expect. */
void review_consequences(Diags *diags, const BackfillPlan *plan);

/* Once the files have been read: reports and returns false if a row cannot be a message. */
bool review_rows(Diags *diags, const BackfillPlan *plan);

/* The same if a new file seems to repeat the rows of another, and has more or fewer. */
bool review_beginnings(Diags *diags, const BackfillPlan *plan);

/* A query for the number of Kafka's messages from the files' span of time. NULL without times. */
Sql review_overlap_sql(const BackfillPlan *plan);

/* Warns of what only the rows could show, and returns whether there is anything. */
bool review_contents(Diags *diags, const BackfillPlan *plan, int64_t overlapping);
