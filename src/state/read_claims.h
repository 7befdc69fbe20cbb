/* read_claims.h: reading which project has declared and built what. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* Sets `catalog->claims`. Records that are absent or denied count as empty, so it fails only if
 * the server cannot be reached. */
Reply claims_read(Client *client, Catalog *catalog, const Config *config);
