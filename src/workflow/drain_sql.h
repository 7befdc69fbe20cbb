/* drain_sql.h: the queries that a wait repeats. Each returns the moment at which the wait began,
 * and one thing that it is still waiting for. */
#pragma once

#include "base/list.h"
#include "sql/quote.h"

/* The query that a drain repeats. Kafka poll cycles are inserts too, but are not in
 * system.processes, so `consumers` names the Kafka tables to watch, as 'database.table'. It looks
 * at one server or, if `unlisted` is not NULL, at all replicas of that cluster. */
Sql drain_sql(Arena *arena, const Strings *consumers, const char *unlisted);

/* The same for the last cycle of a Kafka table after SYSTEM STOP, which does not wait for it. */
Sql drain_stopped_sql(Arena *arena, const char *database, const char *table);

/* The same for the rows of any query with a column `blocker`, but for no more than `seconds`. */
Sql drain_briefly_sql(Arena *arena, Sql blockers, int seconds);
