/* added_columns.h: proof that a model has only gained columns, so that the models below it would
 * get the same rows as they have. Where there is any doubt, the answer is no. */
#pragma once

#include "plan/changes/change.h"

/* Whether it gives the rows that it gave, each with more columns, into the same storage. */
bool change_only_adds_columns(Arena *arena, const Change *change);

/* Whether the query of `reader` cannot see those columns. */
bool model_ignores_added_columns(Arena *arena, const Model *reader, const Change *change);
