/* common.h: steps that workflows of every kind are made with. */
#pragma once

#include "catalog/catalog.h"
#include "workflow/step.h"
#include "workflow/workflow.h"

Statement *add_drop(Workflow *workflow, const Catalog *catalog, Phase phase, const char *name);

/* Drops the Distributed table `<name>_all`, if there is one. */
void add_all_table_drop(Workflow *workflow, const Catalog *catalog, Phase phase, const char *name);

/* Points the stable view `name` at `physical` and, on a cluster, `<name>_all` too. */
void add_binding(Workflow *workflow, const Catalog *catalog, const char *name,
                 const char *physical);

/* The same for a `physical` that is yet to be made, as `like` is now. Returns the view's creation.
 */
Statement *add_binding_like(Workflow *workflow, const Catalog *catalog, const char *name,
                            const char *physical, const Relation *like);

/* Waits for the running inserts, and for the Kafka tables `consumers`, as far as the user may see
 * them. */
void add_drain(Workflow *workflow, const Catalog *catalog, Strings consumers);

/* On a cluster: the SWAP_BARRIER of that number, for the body of a swap. */
void add_swap_barrier(Workflow *workflow, const Catalog *catalog, int number);

/* Appends the Kafka tables that write to `table`, directly or not, as 'database.table'. */
void consumers_above(Arena *arena, Strings *consumers, const Relation *table);

/* A statement about stb's own records, which are on the first node. */
Statement bookkeeping_statement(Workflow *workflow, Phase phase, const char *verb,
                                const char *subject, Sql sql);

/* SQL that is true while the run holds the lock, so that a record which arrives late adds no row.
 * It takes the parameter PARAMETER_RUN_ID. */
Sql lock_condition(const Catalog *catalog);

/* Creates it, unless it is there or an earlier step does. */
void add_metadata_table(Workflow *workflow, const Catalog *catalog, Phase phase,
                        MetadataTable table);

/* An insert into a metadata table that must succeed, and before it the table if that is absent.
 * `rest` is what follows the table's name, and may use the parameter PARAMETER_RUN_ID. */
Statement *add_required_record(Workflow *workflow, const Catalog *catalog, Phase phase,
                               const char *verb, MetadataTable table, Sql rest);

/* `mark` is one of ledger.h's. */
void add_deployment_mark(Workflow *workflow, const Catalog *catalog, Phase phase,
                         const char *deployment_id, const char *mark);
