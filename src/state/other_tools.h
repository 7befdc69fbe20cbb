/* other_tools.h: reading what the Python StreamBuild, later called SQLTide, left in a database. It
 * has no marks for work that began or ended, so its history of runs stands in for them. That is
 * only ever asked about its own builds, and a history that is lost or denied counts as empty. */
#pragma once

#include "catalog/catalog.h"
#include "clickhouse/client.h"

/* Whether the Python StreamBuild wrote the fingerprint or publication with this id. */
bool inherited_id(const char *id);

/* Reports and returns false if the metadata is in a layout that we do not know. */
bool inherited_check_layout(Client *client, Diags *diags, const Catalog *catalog);

/* Marks as unfinished the models that it dropped after it last recorded them. */
Reply inherited_find_unfinished(Client *client, Catalog *catalog);

/* The deployments whose last build by it succeeded. */
Strings inherited_finished_deployments(Client *client, const Catalog *catalog, Reply *reply);

/* For a lock that is not stb's: "the Python StreamBuild", "SQLTide", or NULL if it is neither's. */
const char *inherited_lock_tool(const char *table, const char *comment);

/* Whether a lock that it took at `since` (UTC) is new, or one of its runs has a recent heartbeat.
 */
bool inherited_run_is_alive(Client *client, Arena *arena, const char *database, Prefixes prefixes,
                            const char *since);
