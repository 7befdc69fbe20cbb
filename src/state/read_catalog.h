/* read_catalog.h: reading a Catalog from the servers, in a fixed number of queries that change
 * nothing. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"
#include "compile/manifest.h"

/* A database or metadata table that does not exist counts as empty. Reports and returns NULL if
 * the catalog cannot be read. The ledger is read only for MODE_VIRTUAL. On a cluster, every node
 * must answer, and the catalog is that of them all (see agreement.h). */
Catalog *catalog_read(Client *client, Diags *diags, const Config *config, PipelineMode mode);

/* Its first half: what each of the client's nodes holds, without claims or dependants. */
Catalog **catalog_read_nodes(Client *client, Diags *diags, const Config *config, PipelineMode mode);

/* As catalog_read, and with the tables that the project adopts from other databases. */
Catalog *catalog_read_for(Client *client, Diags *diags, const Manifest *manifest,
                          PipelineMode mode);
