#include "server/document_cache.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

const char *const cached_document_names[CACHED_KINDS] = {
    "project",   "compile", "connection", "warehouse", "brokers",
    "scheduler", "child",   "types",      "sensors",   "status"};

void document_cache_open(DocumentCache *cache)
{
    *cache = (DocumentCache){0};
    pthread_mutex_init(&cache->mutex, NULL);
}

void document_cache_close(DocumentCache *cache)
{
    for (CachedDocument kind = 0; kind < CACHED_KINDS; kind++)
        arena_free(&cache->posts[kind].arena);
    pthread_mutex_destroy(&cache->mutex);
}

void document_cache_put(DocumentCache *cache, CachedDocument kind, json_t *document)
{
    Arena arena = {0};
    const char *text = json_to_line(&arena, document);
    pthread_mutex_lock(&cache->mutex);
    Arena old = cache->posts[kind].arena;
    cache->posts[kind].version += !text_equal(text, cache->posts[kind].text);
    cache->posts[kind].arena = arena;
    cache->posts[kind].text = text;
    cache->posts[kind].posted_ms = clock_ms();
    pthread_mutex_unlock(&cache->mutex);
    arena_free(&old);
}

const char *document_cache_read(DocumentCache *cache, CachedDocument kind, Arena *arena)
{
    pthread_mutex_lock(&cache->mutex);
    const char *text = cache->posts[kind].text;
    text = text ? text_copy(arena, text) : "null";
    pthread_mutex_unlock(&cache->mutex);
    return text;
}

json_t *document_cache_versions(DocumentCache *cache)
{
    json_t *versions = json_object();
    pthread_mutex_lock(&cache->mutex);
    for (CachedDocument kind = 0; kind < CACHED_KINDS; kind++) {
        if (cache->posts[kind].text)
            json_object_set_new(
                versions, cached_document_names[kind],
                JSON_OBJECT({"version", json_integer((json_int_t)cache->posts[kind].version)},
                            {"age_ms", json_integer((json_int_t)(clock_ms() -
                                                                 cache->posts[kind].posted_ms))}));
    }
    pthread_mutex_unlock(&cache->mutex);
    return versions;
}
