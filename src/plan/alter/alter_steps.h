/* alter_steps.h: the steps that change live tables and views in place. */
#pragma once

#include "plan/plan.h"

/* For the altered models whose query has changed. These come before any view model is replaced.
 */
void add_query_alterations(Plan *plan);

/* For the others, and for landing tables. These come last, so that a build which fails has not
 * shortened a TTL. */
void add_storage_alterations(Plan *plan);

/* How many tables of models and landing tables the plan alters. */
size_t altered_table_count(const Plan *plan);
