/* drift.h: in a word or two, how a model differs from what was built or published. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"

/* Any of "missing", "unfinished", "query", "storage" and "altered", which is by hand; or "unknown"
 * if there is no record to compare with. For a virtual model the catalog must have a ledger. */
Strings drift_of(Arena *arena, const Manifest *manifest, const Catalog *catalog,
                 const Model *model);
