/* optional_records.h: what a build writes about itself. A refusal is only a warning. */
#pragma once

#include "plan/plan.h"
#include "workflow/step.h"

/* True once the server has refused a write to the table. */
const Condition *table_refused(Plan *plan, MetadataTable table);

/* A write to a metadata table, which sets that condition if it is refused. */
AttemptStep *add_record(Plan *plan, Phase phase, const char *verb, const char *subject,
                        MetadataTable table, Sql sql);

void add_table_if_absent(Plan *plan, MetadataTable table);

/* The target's database, if it is absent, and the version of its records. */
void add_database_preparation(Plan *plan);

/* The relations that the project declares, by which a later plan finds those whose files are gone.
 */
void add_manifest_record(Plan *plan);
