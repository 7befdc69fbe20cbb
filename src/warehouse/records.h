/* records.h: reading stb's own tables in the database of a Snapshot. */
#pragma once

#include "warehouse/client.h"
#include "warehouse/snapshot.h"

/* `SELECT <columns> FROM <table> <rest>`, in the snapshot's arena. A table that is absent has no
 * rows, and is no failure. */
Rows records_select(Client *client, const Snapshot *snapshot, MetadataTable table, size_t width,
                    const char *columns, const char *rest, Reply *reply);

/* The same, but a refusal too leaves no rows and is no failure. */
Rows records_select_if_allowed(Client *client, const Snapshot *snapshot, MetadataTable table,
                               size_t width, const char *columns, const char *rest, Reply *reply);
