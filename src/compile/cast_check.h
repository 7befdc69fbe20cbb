/* cast_check.h: a condition that says beforehand whether a cast will throw. */
#pragma once

#include "sql/quote.h"
#include "sql/tree.h"

/* SQL that is 1 where CAST(value AS type) would throw and 0 elsewhere, whatever the type of `value`
 * is. Values that the cast wraps, rounds or clamps are 0, and so are the few kinds of failure that
 * cannot be foreseen; docs/quarantine.md lists those. `value` is repeated, so pass a name. */
Sql cast_check(Arena *arena, const SqlNode *type, Sql value);
