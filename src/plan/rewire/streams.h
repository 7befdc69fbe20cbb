/* streams.h: the ways that inserts take through the live views. */
#pragma once

#include "catalog/catalog.h"

/* `relation`, and the tables and views through which an insert can reach it. Joins do not count. */
Relations stream_above(Arena *arena, const Relation *relation);

/* Whether one insert can reach both. */
bool share_inserts(Arena *arena, const Relation *a, const Relation *b);

/* The views above `view` at which one insert has two ways into the same table. */
Relations converging_views(Arena *arena, const Relation *view);

/* Whether rows reach it from a table that makes inserts of its own, without a query id. `paused`
 * has those that do not count, as 'database.table'. */
bool is_fed_by_queue(Arena *arena, const Relation *relation, const Strings *paused);

bool relations_contain(const Relations *relations, const Relation *relation);
