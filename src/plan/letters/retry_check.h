/* retry_check.h: what speaks against retrying the rows of models, and what a user may not expect.
 */
#pragma once

#include "compile/manifest.h"
#include "plan/letters/row_retry.h"

/* Reports each model that has an obstacle: as an error if it was asked for, and then returns false.
 * Warns of each whose file is not what is live. */
bool row_retry_review_models(Diags *diags, const RowRetry *retry, const Manifest *manifest,
                             bool is_selected);

/* Sets the flow, from the active models. */
void row_retry_trace(RowRetry *retry, const Triggers *triggers);

/* Warns of where the tables will not be as a rebuild would leave them. */
void row_retry_review_flow(Diags *diags, const RowRetry *retry);
