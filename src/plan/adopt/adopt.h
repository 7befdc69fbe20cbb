/* adopt.h: takes hand-made tables and views over where they stand. */
#pragma once

#include "plan/adopt/adopt_check.h"

typedef struct {
    Strings select;
    bool force; /* also what differs from its model, which the next build then replaces */
} AdoptRequest;

/* The catalog must have all its dependants. Reports and returns NULL if anything is refused. */
Adoption *plan_adoption(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                        const AdoptRequest *request);
