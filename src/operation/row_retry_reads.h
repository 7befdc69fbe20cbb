/* row_retry_reads.h: what a retry of quarantined rows is told by the servers, besides the catalog.
 */
#pragma once

#include "operation/row_queries.h"
#include "plan/letters/letter_selection.h"
#include "plan/letters/row_retry.h"

/* Fills in `retry`, which has its catalog and its time, for those of `models` that have letters.
 * The tallies are a forecast. It only reads. */
void row_retry_foresee(RowQueries *queries, RowRetry *retry, const Manifest *manifest,
                       const Models *models);

/* The same for the active models of `approved`, without a forecast. */
void row_retry_inspect_again(RowQueries *queries, RowRetry *retry, const Manifest *manifest,
                             const RowRetry *approved);

/* Once the copies are filled: sets the active models' tallies, and returns what row_retry_landing
 * takes. */
const Strings *row_retry_read_outcome(RowQueries *queries, RowRetry *retry);
