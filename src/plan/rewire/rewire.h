/* rewire.h: replaces materialized views and renames tables under live traffic, without a replay.
 *
 * ClickHouse cannot do either in one step: an insert that begins during RENAME TABLE of a view
 * passes that view by, and a view whose table has been renamed fails its inserts. So the rows that
 * arrive meanwhile are parked (parking.h), and the whole is a swap that recovery finishes.
 *
 *     Rewiring *rewiring = rewiring_begin(plan, "orders");
 *     rewiring_replace(rewiring, live_view, object_creation(plan, &view));
 *     rewiring_move(rewiring, (TableMove){live_table, "new_name"});
 *     INSIDE(&plan->workflow, &rewiring->while_still)
 *         ...
 *     rewiring_add(rewiring, diags);
 */
#pragma once

#include "plan/rewire/parking.h"
#include "plan/rewire/table_move.h"

typedef struct {
    Plan *plan;
    Strings models; /* optional: what a failure names */

    bool overlooks_stuck_sources; /* for a plan that only shows whether it could be done later */
    Steps last_preparations;      /* optional: just before the swap */

    /* Optional blocks. Recovery may run each a second time, from any state that it can leave. */
    Steps first;       /* before any view goes */
    Steps while_still; /* the tables have their new names, and nothing is written to them */
    Steps afterwards;  /* rows flow again, and no work view reads the old names any more */

    const Condition *resumed, *spoiled; /* see SwapStep */
    Strings paused;                     /* the sources that rewiring_add pauses for a moment */

    ViewChanges views;
    TableMoves moves;
} Rewiring;

Rewiring *rewiring_begin(Plan *plan, const char *subject);

/* `successor` creates the view that takes over from `view`, under its name or another. It writes to
 * the same table, and must need MAY_CREATE_VIEW and nothing else. Name a view after those that it
 * waits for or whose tables it reads. */
void rewiring_replace(Rewiring *rewiring, const Relation *view, Statement successor);

/* Drops a view that has no successor, or gets one in `afterwards`. Its input must be still by then:
 * a table that is moved, or one that `first` cuts off. */
void rewiring_drop(Rewiring *rewiring, const Relation *view);

/* See table_move.h. The copy that stays under the old name is for `afterwards` to drop or replace.
 * Every materialized view that writes to the table or is driven by it must be replaced too. */
void rewiring_move(Rewiring *rewiring, TableMove move);

/* Appends all steps to the plan's workflow. Reports and returns false if it cannot be done. */
bool rewiring_add(Rewiring *rewiring, Diags *diags);
