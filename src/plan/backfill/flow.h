/* flow.h: the live views that a row of a landing table passes through, and the tables that it
 * reaches, whoever made them and whichever deployment they are of. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    const Relation *view, *input;
} Feed;

typedef struct {
    const Relation *view;
    const char *reason; /* "its table is in another database" */
} UnfedView;

typedef struct {
    LIST(const Relation *) tables; /* the landing table first; each is a MergeTree or Null table */
    LIST(Feed) feeds;
    LIST(UnfedView) unfed; /* those whose tables cannot take parts */
} Flow;

/* The catalog does not tell the table that triggers a view from those that it only joins. Each row
 * of this query is a table of the database, and the database and name of a view that it triggers.
 */
Sql flow_triggers_sql(const Catalog *catalog);

typedef struct {
    const char *table, *view_database, *view;
} Trigger;

typedef LIST(Trigger) Triggers;

Flow flow_below(const Catalog *catalog, const Relation *landing, const Triggers *triggers);

/* The place of `table` in `flow->tables`, or their count if it is not there. */
size_t flow_place(const Flow *flow, const Relation *table);
