/* inspect.h: reading a Snapshot from a server, in a fixed number of queries that change nothing. */
#pragma once

#include "warehouse/client.h"
#include "warehouse/snapshot.h"

/* A database or metadata table that does not exist counts as empty. Reports and returns NULL if
 * the catalog cannot be read. The ledger is read only for MODE_VIRTUAL. On a cluster, every node
 * must answer, and the snapshot is that of them all (see agreement.h). */
Snapshot *inspect_warehouse(Client *client, Diags *diags, const Config *config, PipelineMode mode);

/* Its first half: what each of the client's nodes holds, without claims or dependants. */
Snapshot **inspect_nodes(Client *client, Diags *diags, const Config *config, PipelineMode mode);

/* For a row of system.kafka_consumers: the newest error of ClickHouse's own since its last commit,
 * or ''. (librdkafka's errors, such as a broker being down, do not start with "Code".) A consumer
 * with one is stuck: it has written a batch that Kafka will deliver again. */
#define CONSUMER_ERROR_SQL                                                                         \
    "arrayLast((text, time) -> num_messages_read > 0 AND time >= last_commit_time"                 \
    " AND startsWith(text, 'Code: '), exceptions.text, exceptions.time)"
