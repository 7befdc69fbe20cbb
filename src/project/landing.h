/* landing.h: a Kafka source's landing table. Existing warehouses hold such tables, so the names,
 * the order and the types of its columns can never change. How it is stored can. */
#pragma once

#include "project/keys.h"
#include "sql/settings.h"

typedef struct {
    const char *name;
    Sql type;
    const char *codec;
    Sql filled_from; /* an expression over the Kafka table; NULL for the message itself */
} LandingColumn;

/* Ends with a zeroed row. */
extern const LandingColumn landing_columns[];

extern const Key landing_storage_keys[];

/* Reports bad syntax and unknown columns, if `expiry` is a TTL clause. */
void landing_check_ttl(Diags *diags, const Value *expiry);

/* Each takes the source's checked `storage` and what its TTL is made from; both may be NULL. A
 * typed retention gives partitions that expire whole. */
const char *landing_partition_key(Diags *diags, const Value *storage, const Value *expiry);
Settings landing_settings(Arena *arena, const Value *storage, const Value *expiry);
