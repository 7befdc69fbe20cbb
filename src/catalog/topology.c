#include "catalog/topology.h"

#include "sql/quote.h"

const char *topology_cluster(const Topology *topology)
{
    return topology->cluster ? topology->cluster->name : NULL;
}

const char *topology_everyone(const Topology *topology)
{
    return topology->cluster ? topology->cluster->name : topology->unlisted;
}

size_t topology_shard_count(const Topology *topology)
{
    return topology->cluster ? topology->cluster->shard_count : 1;
}

bool topology_has_peers(const Topology *topology)
{
    return topology->has_replicas || topology_shard_count(topology) > 1;
}

Sql topology_system_table(Arena *arena, const char *unlisted, Sql table)
{
    return unlisted ? SQL_FORMAT(arena, "clusterAllReplicas(?, system.?)", TEXT(unlisted), table)
                    : SQL_FORMAT(arena, "system.?", table);
}
