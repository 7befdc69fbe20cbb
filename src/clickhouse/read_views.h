/* read_views.h: what it takes to compare other people's views with models. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* Asks what the query of each view and dictionary in the catalog's database selects. One that the
 * server cannot run is left without `selected`. Reports and returns false if the server is lost. */
bool catalog_read_views(Client *client, Diags *diags, Catalog *catalog);
