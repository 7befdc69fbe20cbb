/* source_retry_sql.h: the SQL that decodes a source's dead letters again, and lands them.
 *
 * ClickHouse decodes a constant, so a batch of messages is joined into one. A message that cannot
 * be decoded then fails its whole batch; operation/sort_letters.c finds the batches without any. */
#pragma once

#include "catalog/catalog.h"
#include "resource/render.h"

/* The letters of one source on one node, up to a moment. Those never change during a retry. */
typedef struct {
    const Catalog *catalog;
    const Source *source;
    size_t node;
    int64_t until_ms;
} LetterSet;

/* The messages of a set in a range of offsets that were written with one schema. */
typedef struct {
    const char *topic;
    int64_t partition;
    const char *header; /* in hexadecimal: for Avro, the bytes that name the schema; else "" */
    int64_t first, last;
    int64_t messages;
} LetterBatch;

typedef LIST(LetterBatch) LetterBatches;

/* A query for how many messages the set has. */
Sql letters_count_sql(LetterSet set);

/* A query with a row for each batch, in the order of LetterBatch, newest first. It leaves out what
 * is plainly not of the format. If `within` is given, the batches are its two halves. */
Sql letters_batches_sql(LetterSet set, const LetterBatch *within);

/* A query that decodes the batch, and gives the number of rows. NULL if its messages land as they
 * are. */
Sql letters_trial_sql(LetterSet set, const LetterBatch *batch);

/* The same for an Avro batch's header alone. */
Sql letters_header_trial_sql(LetterSet set, const LetterBatch *batch);

/* The batch as rows of the landing table, into RETRY_TABLE. */
Sql letters_decoding_sql(LetterSet set, const LetterBatch *batch, Secrets secrets);

/* From there into the landing table, but for the messages that it has on any shard. */
Sql letters_landing_sql(LetterSet set, const LetterBatch *batch);

Sql letters_removal_sql(LetterSet set, const LetterBatch *batches, size_t count);
