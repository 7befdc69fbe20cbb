/* purge.h: deleting dead letters. */
#pragma once

#include "catalog/catalog.h"
#include "workflow/workflow.h"

/* Waits until those that meet the condition are gone, on every shard. */
void add_letter_deletion(Workflow *workflow, const Catalog *catalog, Phase phase, const char *verb,
                         Sql condition);

/* A letter is stamped when its insert begins, and may show seconds later. So a purge names the
 * recent stamps that it has seen, and does not just go by a time. This is a query for those. */
Sql purge_stamps_sql(const Catalog *catalog, const Strings *owners);

/* A condition that is true of the letters that there were then, and of no others. */
Sql purge_condition(const Catalog *catalog, const Strings *owners, const Strings *stamps);
