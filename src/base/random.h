/* random.h: names that nobody else has. */
#pragma once

#include "base/arena.h"

/* `byte_count` random bytes, so twice as many characters. */
char *random_hex(Arena *arena, size_t byte_count);

/* A version 4 UUID. */
char *random_uuid(Arena *arena);
