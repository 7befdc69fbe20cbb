/* snapshot.h: freezing the rows of an anchor. A snapshot is a table of hard links to the anchor's
 * parts: it costs no copy and, unlike a cutoff, stays right when offsets restart or timestamps come
 * late. Each is checked against its anchor, and taken again if it differs. Where no sound one can
 * be had, a view with a cutoff takes its name. */
#pragma once

#include "plan/plan.h"

/* The first and the last steps before any change. */
void add_snapshot_checks(Plan *plan);
void add_column_checks(Plan *plan);

/* The empty table that add_snapshot fills. The trial makes it too, and shows that it can be filled.
 */
void add_snapshot_table(Plan *plan, const Handover *handover);
void add_snapshot_trial(Plan *plan, const Handover *handover);

void add_snapshot(Plan *plan, Handover *handover);
void add_snapshot_drop(Plan *plan, const Handover *handover);
