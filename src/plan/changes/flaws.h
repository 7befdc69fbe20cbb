/* flaws.h: what is amiss with a model's or a source's live objects. Each flaw is a clause as in
 * catalog/agreement.h, or NULL. */
#pragma once

#include "catalog/catalog.h"
#include "resource/object.h"

/* Of a model's relation, which may be NULL, with the view that fills it. */
const char *cluster_model_flaw(const Catalog *catalog, const Relation *relation);

/* Of a managed source; and of a virtual model's stable names. */
const char *cluster_source_flaw(const Catalog *catalog, const Source *source);
const char *cluster_binding_flaw(const Catalog *catalog, const Model *model);

/* The view that records the bad rows of a model under its ordinary names, in a deployment or, if
 * `id` is NULL, directly. It may still be there after the model has stopped quarantining. */
const Relation *dead_letters_view_of(Arena *arena, const Catalog *catalog, const Model *model,
                                     const char *id);

/* Of such a view, which may be NULL, or of its table. */
const char *dead_letters_flaw(const Catalog *catalog, const Relation *view);
