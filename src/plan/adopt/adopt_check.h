/* adopt_check.h: what stands in the way of an adoption, and what its user should know. */
#pragma once

#include "plan/adopt/adopt.h"

/* Reports and returns false if anything does. */
bool adoption_check(const Adoption *adoption, Diags *diags, bool force);

/* Whether it is a view or a dictionary that reads a name which the adoption takes away. */
bool adoption_relinks(const Adoption *adoption, const Counterpart *counterpart);
