/* kept_history.h: a model with keep_history is split at a time. Its rows from before are copied
 * from the live table, and the others are recomputed.
 *
 * That time is the first from which on the input is still whole. The live views' own queries are
 * run over the input again, and their result is held against the live table, second by second. The
 * last second for which the table holds more is the last to be copied. Times are seconds since
 * 1970; a date counts as its midnight in UTC. */
#pragma once

#include "plan/history/links.h"
#include "plan/probe.h"

/* The split of a table that the input gives whole, so that nothing is copied. */
#define BEFORE_ALL_TIME (-((int64_t)1 << 62))

struct KeptHistory {
    const Relation *table;
    Lineages lineages;
    /* Whether a row that is gone from the input is sure to show in the comparison. If not, one more
     * value of the time is copied, and the displaced table is kept. */
    bool is_precise;
    bool is_comparable; /* false only under --keep-before */

    const Parameter *before; /* the time, once the run has found it */
    const Step *finding;     /* which answers with it in its last cell */

    /* As things stand when the plan is made, if the server could tell in time. */
    Probe probes[2];
    bool has_estimate;
    int64_t estimate, rows_before, rows_after;
    Probe gap; /* counts the rows after a time given by hand that the input has no trace of */
};

/* Sets `history`, `is_frozen` and `kept_as` in the entries, and reports what rules that out. */
void kept_history_choose(Plan *plan, Diags *diags);

/* The model's time column, as such a number. */
Sql kept_history_second(Arena *arena, const Model *model);

/* Whether the comparison starts from what `above` stores. */
bool kept_history_stops_at(const PlanEntry *entry, const PlanEntry *above);

/* A query for (second, figures) of what the live views of one lineage make of `input`. */
Sql kept_history_tally(const Plan *plan, const PlanEntry *entry, const Lineage *lineage, Sql input);

/* A query for the time, given all such rows in `tally` and the live table's own in `held`. */
Sql kept_history_split(const Plan *plan, const PlanEntry *entry, Sql tally, Sql held);

/* A row that arrives while the server answers can only move the time later, so it is asked twice.
 */
Probes kept_history_probes(Plan *plan, size_t round);

/* Takes the answers, and sets `loss` where the split or the copy costs history. */
void kept_history_estimate(Plan *plan);
