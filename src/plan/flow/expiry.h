/* expiry.h: which rows a live table's TTL takes away. */
#pragma once

#include "catalog/catalog.h"

/* A condition: one of the TTL's rules would delete the row now. NULL if none deletes. */
Sql expiry_test(Arena *arena, const Relation *table);

/* Whether a rule folds old rows into one, with GROUP BY. */
bool expiry_rolls_up(Arena *arena, const Relation *table);
