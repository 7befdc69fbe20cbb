/* read_inventory.h: a project's deployments, read from its servers. */
#pragma once

#include "catalog/inventory.h"
#include "clickhouse/client.h"

/* Reports and returns NULL if the database cannot be read. */
const Inventory *inventory_read(Client *client, Diags *diags, const Config *config);

/* The same as if there were no records, so it works whatever state those are in. */
const Inventory *inventory_of_catalog(Client *client, Diags *diags, const Config *config);
