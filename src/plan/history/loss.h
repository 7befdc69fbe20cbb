/* loss.h: which tables in a plan hold history that their rebuild would not bring back. That
 * takes a look at the data, so the caller asks the warehouse between these functions, in their
 * order. Where the answers do not settle it, the finding is that it may happen. */
#pragma once

#include "plan/plan.h"
#include "plan/probe.h"

typedef struct LossSearch LossSearch;

LossSearch *loss_search_begin(Plan *plan);

/* Whether the inputs show signs of having lost rows. */
Probes loss_search_inputs(LossSearch *search);

/* Whether a table has rows from before the first of its input. */
Probes loss_search_positions(LossSearch *search);

/* The recounts (recount.h), to be asked for twice. These cost as much as a replay's reading, so
 * only those of small inputs are made. */
Probes loss_search_recounts(LossSearch *search);

/* Sets `loss` in the plan's entries. */
void loss_search_end(LossSearch *search);
