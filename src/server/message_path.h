/* message_path.h: the value at a JSON path of a landed message, as SQL over `kafka_value`.
 *
 * A path is keys and indexes, as in `items[0].sku`. A key in quotes may hold any character:
 * `labels["app.name"]` or `labels."app.name"`. A path that leads nowhere in a message is also tried
 * as one key, so that `app.name` finds {"app.name": 1}. */
#pragma once

#include "server/api.h"

/* The value as JSON, with numbers of any size as they were sent; '' if there is none. Each reports
 * a path that cannot be read. */
Sql message_path_json(Call *call, const char *path);

/* A string's content, or any other value as JSON; NULL for null or for nothing there. */
Sql message_path_text(Call *call, const char *path);
