/* library.h: getting libchdb, which is ClickHouse as a shared library. */
#pragma once

#include "base/diag.h"
#include "engine/pins.h"

/* Where the library is or would be: STB_LIBCHDB, else the copy that the engine wheel has put
 * beside this program's libraries, else a file in the user's cache. */
const char *library_path(Arena *arena);

/* Returns its absolute path, or reports how to install it and returns NULL. */
const char *library_require(Diags *diags);

/* Fetches it through npm and verifies its checksum. Safe to run in several processes at once. */
bool library_install(Diags *diags);
