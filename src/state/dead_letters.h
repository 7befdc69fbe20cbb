/* dead_letters.h: the rows that quarantine has set aside, for a person to look through. */
#pragma once

#include "catalog/metadata.h"
#include "clickhouse/client.h"

#include <jansson.h>

/* {"models": [...], "letters": [...]}: how many each model has, and the newest `limit` of `model`,
 * or of all if that is NULL. Without the table, both are empty. Reports and returns NULL if it
 * cannot be read. */
json_t *dead_letters_json(Client *client, Diags *diags, const char *database, Prefixes prefixes,
                          const char *model, size_t limit);

/* The name of the table that has the dead letters of all the client's shards. */
const char *dead_letters_everywhere(const Client *client, Arena *arena, Prefixes prefixes);
