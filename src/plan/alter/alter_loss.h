/* alter_loss.h: history that an ALTER deletes, beyond what the edit itself asks for. */
#pragma once

#include "plan/plan.h"

/* Warns of each column that is dropped, and of each TTL that cuts one short that was set by hand.
 */
void alter_losses_warn(Plan *plan);
