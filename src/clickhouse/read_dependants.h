/* read_dependants.h: finding what relies on the target database's relations. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* Sets `catalog->dependants` from every node. Those that only name a relation take long to find,
 * so they are left out unless they would stop a drop. Returns the first failure. */
Reply dependants_read(Client *client, Catalog *catalog);

/* Adds those that were left out. */
Reply dependants_read_naming(Client *client, const Catalog *catalog);

/* The same for a command that cannot do without them. Reports and returns false if it fails. */
bool catalog_read_all_dependants(Client *client, Diags *diags, const Catalog *catalog);
