/* flow.h: the live views that a row of some tables passes through, and the tables that it
 * reaches, whoever made them and whichever deployment they are of. */
#pragma once

#include "base/diag.h"
#include "catalog/catalog.h"

typedef struct {
    const Relation *view, *input;
} FlowView;

typedef struct {
    const Relation *view;
    const char *reason; /* "its table is in another database" */
} UnfedView;

typedef struct {
    LIST(const Relation *) tables; /* the first root first; each is a MergeTree or Null table */
    LIST(FlowView) feeds;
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

/* Adds `root` and all below it. A zeroed flow is empty. */
void flow_extend(Flow *flow, const Catalog *catalog, const Relation *root,
                 const Triggers *triggers);

/* The place of `table` in `flow->tables`, or their count if it is not there. */
size_t flow_place(const Flow *flow, const Relation *table);

/* A table of the flow that the feed's view reads besides its input, or NULL. */
const Relation *flow_joined_table(const Catalog *catalog, const Flow *flow, FlowView feed);

/* Reports with `code`, and returns false, if the nodes disagree about a table or a view of it. */
bool flow_check_agreement(Diags *diags, const char *code, const Flow *flow);

/* Whether a merge prefers an old row that is written late to newer ones. If it `has_new_positions`,
 * its offset and its landing time are as late. */
bool flow_prefers_latest(Arena *arena, const Relation *table, bool has_new_positions);
