/* flow_copies.h: empty copies of a flow's tables and views, and moving their parts to the live
 * ones.
 *
 * Rows that are inserted into a copy pass through the live queries, but no reader sees them and no
 * failure does harm. A move leaves the copy without those parts, so it can be sent any number of
 * times, and may be in the body of a swap. */
#pragma once

#include "plan/flow/flow.h"
#include "workflow/workflow.h"

typedef struct {
    const Catalog *catalog;
    const Flow *flow;
    /* Both are in the names of the work objects, so that no late statement of a killed run finds
     * them. */
    const char *purpose;
    int64_t stamp;
} FlowCopies;

typedef struct {
    const char *name;
    const char *subject; /* what it is for, as a step's id has it */
    Sql definition;      /* what follows its name in CREATE */
    Sql engine;          /* NULL for a view */
} WorkObject;

/* In the order of their creation. */
typedef LIST(WorkObject) WorkObjects;

/* For a work object of the same run. */
const char *flow_work_name(FlowCopies copies, const char *purpose);
const char *flow_numbered_name(FlowCopies copies, size_t number, const char *purpose);

/* The copy of the table at that place in the flow, quoted. */
Sql flow_copy(FlowCopies copies, size_t place);

WorkObject work_view(Arena *arena, const char *name, const char *subject, Sql target, Sql query);

/* Each appends to `list`. The views need the tables. */
void flow_copy_tables(FlowCopies copies, WorkObjects *list);
void flow_copy_views(FlowCopies copies, WorkObjects *list);

void add_work_objects(Workflow *workflow, const Catalog *catalog, const WorkObjects *objects);
void add_work_object_drops(Workflow *workflow, const Catalog *catalog, const WorkObjects *objects);

/* Drops those of a run with the same purpose whose lock was removed by hand. */
void add_leftover_drops(Workflow *workflow, FlowCopies copies);

/* A query, for the first node of each shard, for the ids of a copy's partitions. NULL if it stores
 * nothing. */
Sql flow_copy_partitions_sql(FlowCopies copies, size_t place);

/* A move of nothing for each table. One that the server refuses would else be refused in mid-swap.
 */
void add_move_trials(Workflow *workflow, FlowCopies copies);

void add_copy_moves(Workflow *workflow, FlowCopies copies, size_t place, const Strings *partitions);

/* The live table whose view's copy has thrown the server's `message`, or NULL. */
const Relation *flow_copies_refusing_table(FlowCopies copies, const char *message);
