/* inherited_record.h: a fingerprint that the Python StreamBuild wrote, in our terms. It holds the
 * query with its refs where ours has the relations, so it says nothing of the sources; the live
 * view has to. */
#pragma once

#include "catalog/catalog.h"
#include "compile/manifest.h"

const Fingerprint *inherited_fingerprint(Arena *arena, const Manifest *manifest,
                                         const Catalog *catalog, const Model *model,
                                         const Fingerprint *inherited);
