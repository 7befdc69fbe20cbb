/* placement.h: what shards and replicas add to the steps of a build. On one server, each of these
 * does nothing or gives the plain answer.  */
#pragma once

#include "plan/plan.h"

/* For the statements that a build sends. */
Render plan_render(const Plan *plan);

/* What a new table whose engine is `declared` is created with: on replicas its replicated form, and
 * then with a Keeper path that no other table has or had. */
Sql placement_engine(const Plan *plan, const char *declared);

/* The same for a table that will later be called `table`. */
Sql placement_engine_for(const Plan *plan, const char *declared, const char *table);

/* Whether that engine needs the macros {shard} and {replica}. */
bool placement_needs_macros(const Plan *plan, const char *declared);

/* One whose failure says that it could not create `name`. */
Statement creation_statement(Plan *plan, Phase phase, const char *verb, const char *name, Sql sql);

/* Sends `sql` to the nodes that lack `live`. It should have the engine that the others have, so
 * that a replica joins them. */
void add_missing_copies(Plan *plan, const Relation *live, Sql sql);

/* Creates or replaces the Distributed table over `table`. NULL on one server. */
Statement *add_all_table(Plan *plan, Phase phase, const char *table);

/* Waits until every replica has the rows that were written to `table` before. */
void add_catching_up(Plan *plan, Phase phase, const char *table);

/* Where a statement runs that fills a work table of which each node needs the rows. */
Nodes placement_of_copies(const Plan *plan);

/* The addresses of the nodes that have the relation, if some lack it; else none. */
Strings nodes_that_have(const Plan *plan, const Relation *live);
