/* common_steps.h: steps that workflows of every kind are made with. */
#pragma once

#include "catalog/catalog.h"
#include "workflow/workflow.h"

/* `name`, or one of stb's own tables, in the snapshot's database, quoted. */
const char *target_table(const Catalog *catalog, const char *name);
const char *metadata_table(const Catalog *catalog, MetadataTable table);

Step *workflow_add_drop(Workflow *workflow, const Catalog *catalog, Phase phase, const char *name);

/* Drops the Distributed table `<name>_all`, if there is one. Returns that, or NULL. */
const Relation *workflow_add_all_drop(Workflow *workflow, const Catalog *catalog, Phase phase,
                                      const char *name);

/* Points the stable view `name` at `physical` and, on a cluster, `<name>_all` too. */
void workflow_add_binding(Workflow *workflow, const Catalog *catalog, const char *name,
                          const char *physical);

/* Waits for the running inserts, and for the Kafka tables `consumers`, as far as the user may see
 * them. If no step is added for that reason, the one returned belongs to no workflow. */
Step *workflow_add_drain(Workflow *workflow, const Catalog *catalog, const Strings *consumers);

/* SQL that is true while the run holds the lock, so that a record which arrives late adds no row.
 * It takes the parameter PARAMETER_RUN_ID. */
const char *lock_condition(const Catalog *catalog);

/* An insert into a metadata table that must succeed, and before it the table if that is absent.
 * `rest` is what follows the table's name, and may use the parameter PARAMETER_RUN_ID. */
Step *workflow_add_record(Workflow *workflow, const Catalog *catalog, Phase phase, const char *verb,
                          MetadataTable table, const char *rest);

/* `mark` is one of ledger.h's. */
Step *workflow_add_mark(Workflow *workflow, const Catalog *catalog, Phase phase,
                        const char *deployment_id, const char *mark);
