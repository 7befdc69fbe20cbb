/* copied_columns.h: what the rows lose that are copied by column name into a model's new table. */
#pragma once

#include "plan/plan.h"

/* The words that follow the table's name in the finding, if a column is gone or its new type may
 * not hold its values; otherwise NULL. */
const char *loss_in_columns(Arena *arena, const PlanEntry *entry);
