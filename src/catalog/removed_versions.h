/* removed_versions.h: relations of deployments that a destruction has dropped. The ledger then
 * reads as if they had never been built or published, so that what is left of a deployment is whole
 * and can be promoted and rolled back to. */
#pragma once

#include "catalog/ledger.h"

/* The `state_kind` of their rows in OBJECTS_TABLE. */
#define STATE_KIND_REMOVED "removed"

/* `removed_at` has an int64_t for each physical name. A deployment that was built again since then,
 * under the same id, keeps its relations. */
const Ledger *ledger_without_removed(Arena *arena, const Ledger *ledger, const Map *removed_at);
