/* inspect.h: reading what the servers' own system tables say about a database. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* For stb's records, which must be read together with the relations that they are about. */
typedef struct {
    /* Called for the first node, once its relations are known. Returns what stops the reading. */
    Reply (*read)(Client *client, Catalog *catalog, const Config *config, void *context);
    /* Called for each node, even if the reading failed. Reports and returns false to refuse. */
    bool (*check)(Client *client, Diags *diags, const Catalog *catalog);
    void *context;
} RecordReader;

/* A catalog for each of the client's nodes. `adopted` has tables of other databases, as
 * "database.name". Reports and returns NULL on failure. */
Catalog **inspect_nodes(Client *client, Diags *diags, const Config *config, const Strings *adopted,
                        const RecordReader *records);
