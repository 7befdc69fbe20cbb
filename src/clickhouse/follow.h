/* follow.h: what became of a long statement whose connection was cut, as by a proxy's idle
 * timeout. Hanging up does not stop it, and it must never be sent twice. */
#pragma once

#include "clickhouse/client.h"

/* Waits until the statement has ended, and returns the reply that the server logged for it. If the
 * server cannot say, returns `cut`. */
Reply follow_statement(Client *client, Arena *arena, const Request *request, Reply cut);
