/* rewire_records.h: what follows the new names within a rewiring: stamps, records, and
 * the drops of copies. */
#pragma once

#include "plan/rewire/rewire.h"

/* Sets the comment of `relation`, afterwards or while the tables are still. The latter is a must
 * where a refresh may put a new table in its place, with the comment that it found. */
void add_stamp(Rewiring *rewiring, const char *relation, const char *comment, bool while_still);

/* Drops the copy that a move has left under `name`. */
void add_copy_removal(Rewiring *rewiring, const char *name);

/* For a direct model that keeps its rows and gets this project's stamp. */
PlanEntry *stamped_entry(Plan *plan, const Change *change);

/* The manifest, and each of those models as finished; or as unfinished, if rows were lost. */
void add_rewired_records(Rewiring *rewiring, const PlanEntries *entries);
