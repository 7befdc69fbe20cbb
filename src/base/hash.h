/* hash.h: SHA-256 and unguessable values, as lower-case hexadecimal text. */
#pragma once

#include "base/arena.h"

char *hash_bytes(Arena *arena, const void *bytes, size_t length);
char *hash_text(Arena *arena, const char *text);

/* NULL, with the reason in errno, if the file cannot be read. */
char *hash_file(Arena *arena, const char *path);
