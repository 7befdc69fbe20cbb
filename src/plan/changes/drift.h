/* drift.h: in a word or two, how a model differs from what was built or published. */
#pragma once

#include "plan/changes/change.h"

/* In the model's own mode. For a virtual model the catalog must have a ledger. */
Change drift_change(Arena *arena, const Manifest *manifest, const Catalog *catalog,
                    const Model *model);

/* Any of "missing", "unfinished", "query", "storage" and "altered", which is by hand; or "unknown"
 * if there is no record to compare with. */
Strings drift_words(Arena *arena, const Change *change);
