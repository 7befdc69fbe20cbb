/* conversion_scope.h: which models a conversion moves, and the names that they get. */
#pragma once

#include "plan/convert/conversion.h"

/* Fills in `models` and `names`, and reports each model that cannot be moved as it is. `id` is for
 * the deployment, if there is to be one. */
void conversion_choose(Conversion *conversion, Diags *diags, const Strings *select, const char *id);
