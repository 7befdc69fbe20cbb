/* document_cache.h: the documents that background threads keep up to date, ready to be sent. A page
 * that reads one never waits for a compile, a warehouse or a broker. Any thread may call anything.
 */
#pragma once

#include "base/arena.h"

#include <jansson.h>
#include <pthread.h>
#include <stdint.h>

typedef enum {
    CACHED_PROJECT,
    CACHED_COMPILE,
    CACHED_CONNECTION,
    CACHED_WAREHOUSE,
    CACHED_BROKERS,
    CACHED_SCHEDULER,
    CACHED_CHILD,
    CACHED_TYPES,
    CACHED_SENSORS,
    CACHED_STATUS,
    CACHED_KINDS,
} CachedDocument;

/* The last part of each one's route. */
extern const char *const cached_document_names[CACHED_KINDS];

typedef struct {
    pthread_mutex_t mutex;
    struct {
        Arena arena;
        const char *text; /* NULL until the first */
        int64_t version, posted_ms;
    } posts[CACHED_KINDS];
} DocumentCache;

void document_cache_open(DocumentCache *cache);
void document_cache_close(DocumentCache *cache);

/* Takes over the reference. The version changes only if the text does. */
void document_cache_put(DocumentCache *cache, CachedDocument kind, json_t *document);

/* A copy; "null" if there is none yet. */
const char *document_cache_read(DocumentCache *cache, CachedDocument kind, Arena *arena);

/* By name, the `version` and `age_ms` of each that has been posted. */
json_t *document_cache_versions(DocumentCache *cache);
