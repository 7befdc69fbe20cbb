/* convert.h: the plan of `stb convert`, which moves models to their pipeline's mode without a
 * replay. Pure. */
#pragma once

#include "plan/convert/conversion.h"

/* The catalog must have a ledger, and the dependants that name a relation. `id` is for the
 * deployment, if there is to be one. Reports and returns NULL if it cannot be done. */
Conversion *plan_conversion(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                            const Strings *select, const char *id);
