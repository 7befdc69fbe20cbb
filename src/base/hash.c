#include "base/hash.h"

#include "base/text.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

char *hash_bytes(Arena *arena, const void *bytes, size_t length)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!SHA256(bytes, length, digest))
        bug("SHA-256 is not available");
    return text_hex(arena, digest, sizeof digest);
}

char *hash_text(Arena *arena, const char *text)
{
    return hash_bytes(arena, text, strlen(text));
}

char *hash_file(Arena *arena, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit(context, EVP_sha256()))
        bug("SHA-256 is not available");
    unsigned char chunk[65536], digest[SHA256_DIGEST_LENGTH];
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, file)) > 0;)
        EVP_DigestUpdate(context, chunk, length);
    bool ok = !ferror(file) && EVP_DigestFinal(context, digest, NULL);
    EVP_MD_CTX_free(context);
    fclose(file);
    return ok ? text_hex(arena, digest, sizeof digest) : NULL;
}
