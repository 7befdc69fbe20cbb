/* layout.h: a query that the server keeps on one line, on several. */
#pragma once

#include "base/arena.h"

/* `sql` with a line for each clause and output, and without comments or the parentheses that the
 * server puts around comparisons. Text that does not parse is returned as it is. */
const char *layout_query(Arena *arena, const char *sql);
