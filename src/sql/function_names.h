/* function_names.h: the functions that ClickHouse reads in any case, and how it spells them. */
#pragma once

#include "sql/tree.h"

/* The name that the server stores for a call: "substring" for "SUBSTR". Most functions, and all
 * that users define, have one spelling, so their `name` is returned as it is. */
const char *sql_function_name(const char *name);

/* Whether the node is a call of arrayJoin, under any of its names. */
bool sql_calls_array_join(const SqlNode *node);
