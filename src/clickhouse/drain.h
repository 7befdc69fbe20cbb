/* drain.h: waiting until every insert that is running now has ended. An insert chooses its
 * materialized views when it starts, so after a drain all inserts know of the DDL before it. */
#pragma once

#include "clickhouse/client.h"

/* Sends `request`, whose SQL is one of those, until nothing is left to wait for. While it waits,
 * `*blocker` names one thing that is. If the time runs out, the reply has no failure and
 * `*blocker` stays set; after success it is NULL. */
Reply drain_run(Client *client, Arena *arena, const Request *request, const char **blocker);

enum { DRAIN_TIMEOUT_MS = 10 * 60 * 1000 };
