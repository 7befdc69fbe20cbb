/* revision.h: the project as one compile found it. It never changes, so threads share it, and it
 * lives until the last of them lets go. */
#pragma once

#include "clickhouse/client.h"
#include "compile/manifest.h"

#include <stdatomic.h>

typedef struct {
    Arena arena;
    atomic_int holders;
    int64_t number;           /* of its compile, from 1 */
    const Manifest *manifest; /* NULL if it did not compile */
    Diags findings;
    Connection connection;
    Diags connection_findings; /* any error here means that there is no connection */
    Strings secrets;
} Revision;

/* Held once. */
Revision *revision_compile(const Overrides *overrides);

Revision *revision_hold(Revision *revision);
/* Accepts NULL. */
void revision_release(Revision *revision);

/* Reports and returns NULL if there is no connection, or if it is to the embedded engine and that
 * is not running and is not to be started. Close the result. */
Client *revision_connect(const Revision *revision, Diags *diags, bool starts_engine);

/* `text` with the project's secrets and the connection's password masked. */
const char *revision_mask(const Revision *revision, Arena *arena, const char *text);
