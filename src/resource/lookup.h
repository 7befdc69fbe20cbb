/* lookup.h: dictGet and its relatives over a table in the place of a dictionary. A test and a check
 * create nothing, so they have no dictionary to ask. */
#pragma once

#include "resource/model.h"

/* Why the ref's call cannot be imitated, as "calls ..."; or NULL. */
const char *lookup_obstacle(Arena *arena, const Ref *ref, const Model *dictionary);

/* What stands before and after the call's key and default. `table` has the dictionary's columns. */
Sql lookup_opening(Arena *arena, const Lookup *lookup, const Model *dictionary, Sql table);
#define LOOKUP_CLOSING ")])[1]"
