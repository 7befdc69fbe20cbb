/* chunks.h: a replay reads a table whose parts do not change, a few of them or a range of one at a
 * time. An aggregate then comes out for each chunk, as it does for each block of live rows, so its
 * memory does not grow with history. */
#pragma once

#include "sql/settings.h"

/* A condition: the row is in the chunk that the statement is sent for. */
#define IN_CHUNK                                                                                   \
    "_part IN {chunk_parts:Array(String)}"                                                         \
    " AND _part_offset BETWEEN {chunk_first:UInt64} AND {chunk_last:UInt64}"
#define IS_FIRST_CHUNK "{chunk_number:UInt64} = 0"

typedef struct {
    Strings parts;
    int64_t first, last; /* rows of each of them */
    int64_t rows;
} Chunk;

typedef LIST(Chunk) Chunks;

/* For a TestStep to keep: a query whose last cell lists the parts of `table`, oldest first. */
Sql chunks_listing_query(Arena *arena, Sql table);

/* Every row of such a listing is in exactly one, and none has more than `most_rows`. */
Chunks chunks_of(Arena *arena, const char *listing, int64_t most_rows);

/* Appends the parameters that the conditions above take. */
void chunk_add_parameters(Arena *arena, const Chunks *chunks, size_t number, Settings *settings);
