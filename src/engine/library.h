/* library.h: getting ClickHouse as a shared library, which is libchdb or its Python module. */
#pragma once

#include "base/diag.h"
#include "engine/pins.h"

/* Where the library is or would be: STB_LIBCHDB, else a file in the user's cache. */
const char *library_path(Arena *arena);

/* Returns its absolute path, or reports how to install it and returns NULL. */
const char *library_require(Diags *diags);

/* The interpreter that has to load that library, or NULL if stb can load it itself. */
const char *library_interpreter(Arena *arena, const char *library);

/* The tool that library_install uses: npm, uv or pip. */
const char *library_installer(Arena *arena);

/* Fetches it and verifies its checksum. Safe to run in several processes at once. */
bool library_install(Diags *diags);
