/* send_probes.h: getting the answers to a plan's probes. */
#pragma once

#include "clickhouse/client.h"
#include "plan/probe.h"

/* Asks many in one statement, and gives up on those that are left after `budget_ms`. */
void probes_run(Client *client, Arena *arena, const Probes *probes, int64_t budget_ms);

/* Sends one query, which is stopped on the server after `left_ms`. */
Reply probe_send(Client *client, Arena *arena, Sql sql, int64_t left_ms);
