/* adopt_check.h: what an adoption takes over, what stands in its way, and what its user should
 * know. */
#pragma once

#include "plan/adopt/counterparts.h"
#include "plan/plan.h"

typedef struct {
    Plan *plan;                        /* has the workflow */
    LIST(const Counterpart *) adopted; /* dependencies first */
    LIST(const Counterpart *) passed;  /* those that are the project's already, or absent */
    Strings paused;
} Adoption;

/* Reports and returns false if anything does. */
bool adoption_check(const Adoption *adoption, Diags *diags, bool force);

/* Whether it is a view or a dictionary that reads a name which the adoption takes away. */
bool adoption_relinks(const Adoption *adoption, const Counterpart *counterpart);
