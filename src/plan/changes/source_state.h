/* source_state.h: how a managed source's live objects differ from the project. For any other kind
 * of source, none does. */
#pragma once

#include "catalog/catalog.h"
#include "resource/object.h"

/* The names of the consumer's settings that differ, and "schema" if its fields do. */
Strings source_drifted_settings(const Catalog *catalog, const Source *source);

/* For a source that has drifted: whether its consumer would land all that it lands now. */
bool source_only_gains_fields(const Catalog *catalog, const Source *source);

bool source_lacks_objects(const Catalog *catalog, const Source *source);

/* Whether a landing table that has yet to be made, from the whole topic, drives the model. */
bool source_starts_over(const Catalog *catalog, const Model *model);

/* Whether the source's live view writes to its inbox. */
bool inbox_is_fed(const Catalog *catalog, const Source *source);

/* A clause that says what such an inbox has lost, or NULL. */
const char *inbox_flaw(const Catalog *catalog, const Source *source);

/* Whether the source has stopped for a reason that a build can remove without touching a model. */
bool inbox_is_urgent(const Catalog *catalog, const Source *source);
