/* retry_steps.h: the steps that retry the rows of the active models; see row_retry.h. */
#pragma once

#include "plan/flow/flow_copies.h"
#include "plan/letters/row_retry.h"

FlowCopies row_retry_copies(const RowRetry *retry);

/* Creates the work objects, and tries what the server might refuse in the swap. */
void add_row_retry_preparation(Workflow *workflow, const RowRetry *retry);

/* Gathers the facts, judges them and fills the copies. No live table changes. */
void add_row_retry_filling(Workflow *workflow, const RowRetry *retry);

/* The table that then has the verdicts, on the first node of each shard. */
Sql row_retry_verdicts(const RowRetry *retry);

/* Lands what the copies hold, replaces the letters, and drops the work objects. `partitions` has
 * the ids of each copy's, by its place in the flow. */
Workflow row_retry_landing(const RowRetry *retry, const Strings *partitions);
