/* neighbours.h: what else reads the relations that a conversion renames, and what becomes of it. */
#pragma once

#include "plan/convert/conversion.h"

/* Fills in `retired` and `left_over`. Reports what would break as errors, and what only behaves
 * differently afterwards as warnings. The catalog must have the dependants that name a relation. */
void conversion_find_neighbours(Conversion *conversion, Diags *diags);
