/* model_objects.h: steps that drop and create a model's objects. */
#pragma once

#include "plan/plan.h"

/* Its live materialized views; and the rest. */
void add_model_view_drops(Plan *plan, const PlanEntry *entry);
void add_model_relation_drop(Plan *plan, const PlanEntry *entry);

/* For one of a model's objects but its Distributed table. In a plan that fills first, a view or a
 * dictionary takes the place of whatever has its name, and a refreshable view waits for its
 * schedule. */
Statement object_creation(Plan *plan, const Object *object);

/* All but its materialized views; and those, which start its rows flowing. */
void add_model_relation(Plan *plan, const PlanEntry *entry);
void add_model_view(Plan *plan, const PlanEntry *entry);

/* Gives a seed its rows, or has a dictionary read its own. `model` may be a shadow. */
void add_loading(Plan *plan, const Model *model);

/* For a model that is swapped in. The first lists what that replaces and creates in the plan, as
 * the functions above do; the second is for a table that becomes a view. */
void model_note_replacement(Plan *plan, const PlanEntry *entry);
void add_model_all_table_drop(Plan *plan, const PlanEntry *entry);
