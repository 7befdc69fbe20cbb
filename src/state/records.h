/* records.h: reading stb's own tables in the database of a Catalog. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* `SELECT <columns> FROM <table> <rest>`, in the catalog's arena. A table that is absent has no
 * rows, and is no failure. */
Rows records_select(Client *client, const Catalog *catalog, MetadataTable table, size_t width,
                    Sql columns, Sql rest, Reply *reply);

/* The same, but a refusal too leaves no rows and is no failure. */
Rows records_select_if_allowed(Client *client, const Catalog *catalog, MetadataTable table,
                               size_t width, Sql columns, Sql rest, Reply *reply);

/* For a command that has no Catalog. One query; `*prefixes` is zeroed if it fails. */
Reply prefixes_read(Client *client, Arena *arena, const char *database, Prefixes *prefixes);
