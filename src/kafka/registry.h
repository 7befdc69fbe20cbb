/* registry.h: asking a schema registry, through Confluent's API, what a source's messages hold. */
#pragma once

#include "kafka/avro_schema.h"
#include "project/decoding.h"

typedef struct {
    AvroFields fields;   /* of the newest version of each subject */
    const char *failure; /* a whole sentence without secrets, or NULL */
    const char *hint;
    /* The registry has answered, and ClickHouse would get no further with it. Otherwise it may only
     * be down or out of our own reach, or have no schema yet. */
    bool is_wrong;
} RegistryAnswer;

/* Waits at most 5 s for each subject. */
RegistryAnswer registry_ask(Arena *arena, const SchemaRegistry *registry);
