/* journal.h: what reaches a handover's table during the build is copied to a journal, by a view
 * that cannot fail on a row. The shadows catch up from there. */
#pragma once

#include "plan/plan.h"

/* Whether rows may reach its table between the split and the swap. */
bool handover_has_journal(const Handover *handover);

/* Those of `handovers` that have one, on managed sources or on adopted ones. */
Handovers journals_among(const Plan *plan, const Handovers *handovers, bool are_adopted);

/* The Kafka tables that write to their tables, as 'database.table'. */
Strings journal_consumers(const Plan *plan, const Handovers *handovers);

void add_journal_tables(Plan *plan, const Handover *handover);
void add_journal_view(Plan *plan, const Handover *handover);
void add_journal_view_drop(Plan *plan, const Handover *handover);
void add_journal_drops(Plan *plan, const Handover *handover);

/* The roots that read outside the scope. One whose tree joins another's comes after that. */
PlanEntries roots_in_join_order(const Plan *plan);

/* Replays what those of `handovers` have journalled so far. It does so again while much more has
 * come meanwhile, unless this `is_last`, which leaves the batches as they are. */
void add_catch_up(Plan *plan, const PlanEntries *roots, const Handovers *handovers, bool is_last);
