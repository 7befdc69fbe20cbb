/* mutations.h: unfinished mutations of a table that is to be snapshotted. A SELECT applies a
 * pending RENAME, DROP or CLEAR COLUMN to the old parts as it reads them. A snapshot has those
 * parts and not the mutations, so it would read other values.  */
#pragma once

#include "plan/plan.h"

/* A condition on the server: a snapshot of the table would not read as the table does. For a user
 * who may not read system.mutations, it also holds for some minutes after such a mutation. */
Sql mutations_mislead_sql(const Plan *plan, const char *table);

/* Says that those may be the cause of a weaker result. */
const char *mutations_reason(const Plan *plan, const char *table);

/* Before any change: warns of the table's mutations, and waits a while for them. If `refuses`, the
 * build then stops rather than do without a snapshot. */
void add_mutation_check(Plan *plan, const char *table, bool refuses);

/* Waits as long again, but only for mutations that a snapshot would get wrong. */
void add_mutation_wait(Plan *plan, const char *table);

/* A query for a number that changes when a new mutation has rewritten some of the table. */
Sql mutations_version_query(const Plan *plan, const char *table);

/* A mutation gives rows other keys than those that the work table `purpose` has for them. The first
 * step reads that number, and the second sets `mutated` if it has changed and there are any. */
void add_version_reading(Plan *plan, const Handover *handover, const Parameter *version);
void add_version_test(Plan *plan, const Handover *handover, const Parameter *version,
                      const char *purpose, const Condition *mutated);
