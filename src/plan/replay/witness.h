/* witness.h: the handover for a table that may be neither paused nor altered. */
#pragma once

#include "plan/plan.h"

/* Attaches the roots of handovers that cannot pause, and takes their snapshots. */
void add_witnessed(Plan *plan, const Handovers *handovers);

/* The work tables that are left for the replay. */
void add_witness_drops(Plan *plan, const Handover *handover);

/* The parts that a swap uses too: the table "seen"; the roots' views, between the receipts and
 * witnesses that write to it if `is_witnessed`; and the drops of those recorders. */
void add_seen_table(Plan *plan, const Handover *handover);
void add_attachments(Plan *plan, const Handover *handover, bool is_witnessed);
void add_recorder_drops(Plan *plan, const Handover *handover);
