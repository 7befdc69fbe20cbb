/* table_move.h: gives a table that nothing writes to another name, and keeps its UUID. A copy of
 * hard links takes its place, so that readers of either name find all its rows at every moment. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const Relation *table;    /* of the MergeTree family, or one whose rows nobody reads */
    const char *name;         /* free, or that of a view, which is dropped */
    bool is_old_name_dropped; /* else a view takes it, and other people's views can still read that
                               */
} TableMove;

typedef LIST(TableMove) TableMoves;

/* What the table will be called; its own name if it stays. */
const char *table_name_after(const TableMoves *moves, const Relation *table);

/* Makes each copy once and drops it, so that a refusal comes before any change. */
void add_table_move_trials(Plan *plan, const TableMoves *moves);

/* Under `resumed`, each goes on from wherever it had come. */
void add_table_moves(Plan *plan, const TableMoves *moves, const Condition *resumed);

/* Whether the materialized view has no TO, and would take its table with it if it were dropped. */
bool view_has_inner_table(const Relation *view);
