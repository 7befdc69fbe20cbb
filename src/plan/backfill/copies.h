/* copies.h: the work objects of a backfill, and the steps that fill them; see backfill_plan.h. */
#pragma once

#include "plan/backfill/backfill_plan.h"

/* Of the table or the feed at that place in the flow. */
const char *copy_table_name(const BackfillPlan *plan, size_t place);
const char *copy_view_name(const BackfillPlan *plan, size_t place);

/* The table of the tally. It has rows only on the nodes that have read a file. */
Sql copies_tally_table(const BackfillPlan *plan);

/* Creates the objects. */
void add_copies(Workflow *workflow, const BackfillPlan *plan);

/* Inserts the new files into them. */
void add_loads(Workflow *workflow, const BackfillPlan *plan);

void add_copy_drops(Workflow *workflow, const BackfillPlan *plan);

/* Drops those of a run whose lock was removed by hand. */
void add_leftover_drops(Workflow *workflow, const Catalog *catalog);

/* The file that a step loads, or NULL. */
const HistoryFile *copies_file_of(const BackfillPlan *plan, const Step *step);

/* Queries for the first node of each shard. The rows of the first are a file's number and the
 * fields of its FileTally; those of the second a table's place, and how many rows have expired. */
Sql copies_files_sql(const BackfillPlan *plan);
Sql copies_expired_sql(const BackfillPlan *plan);

/* The same for the ids of a copy's partitions. NULL if it stores nothing. */
Sql copies_partitions_sql(const BackfillPlan *plan, size_t place);
