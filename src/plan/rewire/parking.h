/* parking.h: keeps the rows that a materialized view would have written while it is being replaced.
 *
 * A *twin* of the view runs the same query into a work table, and marks each row with the insert
 * that it came from. A *receipt* view on the view's table counts the rows that each insert brought
 * there. Afterwards, the twin's rows of the inserts that did not get through are delivered.
 *
 * A receipt does not say which of several views a row came through. So the views of one table go in
 * *rounds*, with a wait for the running inserts between them, and come back in the opposite order.
 * An insert has then passed the views from some round on, and the count tells from which.
 *
 * An insert that reaches a table on several ways looks its views up once for each, and so may pass
 * one of them in part. Such a view therefore goes after all those above it. */
#pragma once

#include "plan/rewire/streams.h"
#include "plan/rewire/table_move.h"

typedef struct {
    const Relation *view;
    Statement successor;   /* without SQL if there is none */
    bool is_parked;        /* rows may still reach its input while it is gone */
    bool has_several_ways; /* one insert can reach its input more than once */
    bool may_double;       /* and those ways stay open, since they are somebody else's */
    size_t round;
} ViewChange;

typedef LIST(ViewChange) ViewChanges;

/* NULL if the view stays. */
ViewChange *change_of_view(const ViewChanges *changes, const Relation *view);

typedef struct Twin Twin;

typedef struct {
    Plan *plan;
    const TableMoves *moves;
    LIST(Twin *) twins;
    Relations tables; /* those with a receipt */
    size_t round_count;
    Strings consumers; /* the Kafka tables above the views, as 'database.table' */
} Parking;

bool view_needs_parking(Arena *arena, const ViewChange *change, const TableMoves *moves);

/* Sets `is_parked` and `round` in each change. */
Parking parking_plan(Plan *plan, ViewChanges *changes, const TableMoves *moves);

/* The live views that have a twin, and the twin of the one at that position. */
Relations parking_views(const Parking *parking);
const char *parking_twin_name(const Parking *parking, size_t position);

/* Creates the work tables, the receipts and then the twins. */
void add_parking_start(const Parking *parking);

/* For the tables that have just been moved. */
void add_parking_new_receipts(const Parking *parking);

/* Once every insert passes the successors: drops the twins and delivers. It may be run again. */
void add_parking_delivery(const Parking *parking);

/* Drops the receipts and the work tables. */
void add_parking_end(const Parking *parking);
