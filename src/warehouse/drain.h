/* drain.h: waiting until every insert that is running now has ended. An insert chooses its
 * materialized views when it starts, so after a drain all inserts know of the DDL before it. */
#pragma once

#include "warehouse/client.h"

/* The query that a drain repeats. Kafka poll cycles are inserts too, but are not in
 * system.processes, so `consumers` names the Kafka tables to watch, as 'database.table'. It looks
 * at one server or, if `unlisted` is not NULL, at all replicas of that cluster. */
const char *drain_sql(Arena *arena, const Strings *consumers, const char *unlisted);

/* The same for the last cycle of a Kafka table after SYSTEM STOP, which does not wait for it. */
const char *drain_stopped_sql(Arena *arena, const char *database, const char *table);

/* The same for the rows of any query with a column `blocker`, but for no more than `seconds`. */
const char *drain_briefly_sql(Arena *arena, const char *blockers, int seconds);

/* Sends `request`, whose SQL is one of those, until nothing is left to wait for. While it waits,
 * `*blocker` names one thing that is. If the time runs out, the reply has no failure and
 * `*blocker` stays set; after success it is NULL. */
Reply drain_run(Client *client, Arena *arena, const Request *request, const char **blocker);

enum { DRAIN_TIMEOUT_MS = 10 * 60 * 1000 };
