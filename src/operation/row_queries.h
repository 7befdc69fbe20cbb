/* row_queries.h: a series of an operation's queries, each of which must give all its rows. */
#pragma once

#include "clickhouse/client.h"
#include "plan/flow/flow_copies.h"

typedef enum { QUERY_HOME, QUERY_EACH_SHARD } QueriedNodes;

typedef struct {
    Client *client;
    Diags *diags;
    const Topology *topology;
    const char *doing; /* completes "could not ..." */
    bool has_failed;   /* which has been reported */
} RowQueries;

/* The rows of all those nodes. There are none for a NULL query, or once one has failed. */
Rows row_queries_send(RowQueries *queries, QueriedNodes nodes, Sql sql, size_t width);

Triggers row_queries_triggers(RowQueries *queries, const Catalog *catalog);

/* The ids of a copy's partitions, on any shard. */
Strings row_queries_partitions(RowQueries *queries, FlowCopies copies, size_t place);

/* A server's message without the work objects and the parts of ClickHouse that it went through. */
const char *server_bare_reason(Arena *arena, const char *message);
