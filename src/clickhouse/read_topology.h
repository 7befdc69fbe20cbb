/* read_topology.h: asking the servers how they are arranged, and whether that is as the target
 * says. */
#pragma once

#include "catalog/topology.h"
#include "clickhouse/client.h"

/* Reports and returns false if a node is down or cannot reach the others, or if the target's list
 * of nodes is not the server's. Changes nothing. */
bool topology_read(Client *client, Diags *diags, const Config *config, Topology *topology);
