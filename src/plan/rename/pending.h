/* pending.h: which models and sources the database still has under other names. */
#pragma once

#include "plan/plan.h"

/* Those with `renamed_from`; and, if `with_relations`, the direct models whose relation has a new
 * name. The catalog must have a ledger. */
Renames renames_pending(const Manifest *manifest, const Catalog *catalog, bool with_relations);

/* Warns where a plan creates what looks like a model or source that is gone from the project. */
void renames_suggest(Plan *plan);
