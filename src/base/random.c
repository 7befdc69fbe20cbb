#include "base/random.h"

#include "base/text.h"

#include <openssl/rand.h>

char *random_hex(Arena *arena, size_t byte_count)
{
    unsigned char *bytes = arena_alloc(arena, byte_count);
    if (RAND_bytes(bytes, (int)byte_count) != 1)
        bug("the system gives no random bytes");
    return text_hex(arena, bytes, byte_count);
}

char *random_uuid(Arena *arena)
{
    const char *hex = random_hex(arena, 16);
    char variant = "89ab"[hex[16] & 3];
    return text_format(arena, "%.8s-%.4s-4%.3s-%c%.3s-%.12s", hex, hex + 8, hex + 13, variant,
                       hex + 17, hex + 20);
}
