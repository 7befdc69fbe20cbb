/* inquiry.h: questions that an operation puts to the servers, whose answers must be whole. */
#pragma once

#include "clickhouse/client.h"
#include "plan/flow/flow_copies.h"

typedef enum { ASK_HOME, ASK_EACH_SHARD } Asked;

typedef struct {
    Client *client;
    Diags *diags;
    const Topology *topology;
    const char *doing; /* completes "could not ..." */
    bool has_failed;   /* which has been reported */
} Inquiry;

/* The rows of all that are asked. There are none for a NULL query, or once one has failed. */
Rows inquiry_ask(Inquiry *inquiry, Asked asked, Sql sql, size_t width);

Triggers inquiry_triggers(Inquiry *inquiry, const Catalog *catalog);

/* The ids of a copy's partitions, on any shard. */
Strings inquiry_partitions(Inquiry *inquiry, FlowCopies copies, size_t place);

/* A server's message without the work objects and the parts of ClickHouse that it went through. */
const char *inquiry_bare_reason(Arena *arena, const char *message);
