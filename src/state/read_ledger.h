/* read_ledger.h: reading the records of virtual deployments. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* Tables that do not exist count as empty. Returns the first failure. */
Reply ledger_read(Client *client, Catalog *catalog);
