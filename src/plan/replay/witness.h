/* witness.h: the handover for a table that may be neither paused nor altered. */
#pragma once

#include "plan/plan.h"

/* Attaches the roots of handovers that cannot pause, and takes their snapshots. */
void add_witnessed(Plan *plan, const Handovers *handovers);

/* The work tables that are left for the replay. */
void add_witness_drops(Plan *plan, const Handover *handover);
