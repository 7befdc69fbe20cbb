/* dead_letters.h: what quarantine adds to a plan. */
#pragma once

#include "plan/plan.h"

/* The view that now records the model's bad rows, or NULL. A model that no longer quarantines may
 * still have one from its last build. */
const Relation *dead_letters_live_view(const Plan *plan, const Model *model);

/* The same for a model under its ordinary names, in a deployment or, if `id` is NULL, directly. */
const Relation *dead_letters_view_of(Arena *arena, const Catalog *catalog, const Model *model,
                                     const char *id);

/* Whether the live objects fail to match the model's policy. */
bool dead_letters_differ(const Plan *plan, const Model *model);

/* How a cluster's nodes disagree about such a view, which may be NULL, or about the table. */
const char *dead_letters_flaw(const Catalog *catalog, const Relation *view);
