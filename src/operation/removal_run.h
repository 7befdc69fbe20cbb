/* removal_run.h: what the operations that run a Removal share. */
#pragma once

#include "operation/operation.h"
#include "plan/removal/removal.h"

/* Fills in the parts and UUIDs of what goes. Reports and returns false if a node cannot be asked.
 */
bool removal_inspect(Client *client, Diags *diags, const Removal *removal);

/* Whether the two would drop the same tables, defined and published as they were. */
bool removals_agree(const Removal *a, const Removal *b);

/* An OperationKind's `conclude`: after a failure, it records and reports how far the run came. */
Outcome removal_conclude(Operation *operation, const Removal *removal);
