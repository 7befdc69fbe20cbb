/* functions.h: what we know about ClickHouse's functions without asking it. */
#pragma once

#include "sql/tree.h"

/* Whether `name`, in any case and with any chain of combinators (If, Array, State ...), is an
 * aggregate or window function. */
bool sql_is_aggregate_function(const char *name);

/* The built-in function that such a name is made from ("sum" for "SUMIfState"), or NULL. */
const char *sql_aggregate_base(const char *name);

/* The function that a node stands for ("plus" for `a + b`), or NULL if it is no call by any
 * spelling. A call's name is as it was written. */
const char *sql_called_function(Arena *arena, const SqlNode *node);

/* Whether the node itself is now(), today() or the like. */
bool sql_reads_clock(const SqlNode *node);

/* The same, or a call that gives random values. */
bool sql_varies_by_run(const SqlNode *node);
