/* topology.h: how a target's database is laid out over servers. A zeroed one is a single server. */
#pragma once

#include "project/cluster.h"
#include "sql/quote.h"

typedef enum {
    DATABASE_LOCAL,      /* each server has its own, and is sent each statement */
    DATABASE_REPLICATED, /* passes DDL on to its replicas */
    DATABASE_CLOUD,      /* does too, and its replicas share the rows of every table */
} DatabaseKind;

typedef struct {
    const Cluster *cluster; /* the nodes that the target lists, or NULL */
    DatabaseKind kind;
    bool has_replicas;
    /* Where there are replicas and the target lists none: the cluster that reaches them. */
    const char *unlisted;
    const char *macro_flaw; /* why {shard} and {replica} cannot make a Keeper path, or NULL */
} Topology;

/* The name of the listed cluster, or NULL. */
const char *topology_cluster(const Topology *topology);

size_t topology_shard_count(const Topology *topology);

/* Whether more than one server consumes each Kafka source. */
bool topology_has_peers(const Topology *topology);

/* The cluster that reaches every server, whether the target lists them or not; NULL for one. */
const char *topology_everyone(const Topology *topology);

/* What follows FROM to read system.<table> on this server or, if `unlisted` is not NULL, on all
 * replicas of that cluster. */
Sql topology_system_table(Arena *arena, const char *unlisted, Sql table);
