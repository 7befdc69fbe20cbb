/* markers.h: what a build leaves in place of a model's fingerprint when its user may not write to
 * that table. A marker is a view without rows, and its name is all that it says. */
#pragma once

#include "catalog/catalog.h"

typedef enum {
    MARKER_UNFINISHED, /* the model was dropped and not refilled */
    MARKER_UNRECORDED, /* it was refilled, and its fingerprint is of an earlier build */
    MARKER_COUNT,
} Marker;

const char *marker_name(Arena *arena, Prefixes prefixes, Marker marker, const char *model);

/* The model's marker in the catalog's database, or NULL. */
const Relation *marker_find(const Catalog *catalog, Marker marker, const char *model);

/* Corrects the catalog's fingerprints by its markers. */
void markers_apply(Catalog *catalog);
