/* copies.h: the work objects of a backfill, and the steps that fill them; see backfill_plan.h. */
#pragma once

#include "plan/backfill/backfill_plan.h"
#include "plan/flow/flow_copies.h"

FlowCopies backfill_copies(const BackfillPlan *plan);

/* The table of the tally. It has rows only on the nodes that have read a file. */
Sql copies_tally_table(const BackfillPlan *plan);

/* Creates the objects. */
void add_copies(Workflow *workflow, const BackfillPlan *plan);

/* Inserts the new files into them. */
void add_loads(Workflow *workflow, const BackfillPlan *plan);

void add_copy_drops(Workflow *workflow, const BackfillPlan *plan);

/* The file that a step loads, or NULL. */
const HistoryFile *copies_file_of(const BackfillPlan *plan, const Step *step);

/* Queries for the first node of each shard. The rows of the first are a file's number and the
 * fields of its FileTally; those of the second a table's place, and how many rows have expired. */
Sql copies_files_sql(const BackfillPlan *plan);
Sql copies_expired_sql(const BackfillPlan *plan);
