/* shadows.h: the tables that are filled beside the live ones, and the work views between them. A
 * shadow is made just as its model's table would be, but for its name. */
#pragma once

#include "plan/plan.h"

/* Takes the shadows' dead letters until the swap. */
#define SHADOW_LETTERS WORK_PREFIX "letters"

/* Sets `plan->shadows`. */
void shadows_name(Plan *plan);

/* The entry's model with the names of its shadow, and of those that it reads. */
const Model *shadow_of(const Plan *plan, const PlanEntry *entry);

/* All the shadows, empty and with no work view. */
void add_shadows(Plan *plan);
void add_shadow_table(Plan *plan, const PlanEntry *entry);

/* Another such table, under that name. */
void add_shadow_twin(Plan *plan, const PlanEntry *entry, const char *name);

/* Whether a work view fills its shadow from another. */
bool shadow_has_view(const Plan *plan, const PlanEntry *entry);

/* `filter` is as in Render, and takes `parameter`. Both may be NULL. */
void add_shadow_views(Plan *plan, const PlanEntry *entry, Sql filter, const Parameter *parameter);
void add_shadow_view_drops(Plan *plan, Phase phase, const PlanEntry *entry);

/* Whatever has the name of a work object, which may be a displaced table. */
void add_shadow_drop(Plan *plan, Phase phase, const char *name);

/* All that add_shadows made, or what has taken their names. */
void add_shadow_drops(Plan *plan);
