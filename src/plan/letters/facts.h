/* facts.h: queries for what there is at the places of a model's letters; see row_retry.h.
 *
 * A fact is about one letter or row, and all have the same columns. Its `cells` hash its values one
 * by one, so that two can be compared even if a correction has changed some column. */
#pragma once

#include "plan/letters/row_retry.h"

/* `p` and `o` are the place. `digest` is equal for letters that say the same. The `flag` of a
 * letter says that it has not been through a rebuild, that of a row that it may have expired, and
 * that of the input that its message was delivered more than once. */
#define FACT_COLUMNS                                                                               \
    "kind String, p Int64, o Int64, id UUID, cells Array(UInt64), digest UInt64, flag UInt8,\n"    \
    "  failed_columns Array(String), payload String, kafka_partition Nullable(Int32),\n"           \
    "  kafka_offset Nullable(Int64), quarantined_at DateTime64(3)"

/* The `p` of a letter that does not say where its row came from. */
#define NO_PLACE "-4294967296"

typedef struct {
    const RowRetry *retry;
    const ModelRetry *model;
    const FedVersion *version;
    Sql places;     /* a query for them, on all shards */
    bool is_global; /* the facts are of all shards, and not of the one that is asked */
} FactScope;

/* The places of the letters in the scope, which needs no `places`. */
Sql facts_places(FactScope scope);

/* Of the kind 'letter'. It has to be the first of a UNION, since it names the columns. */
Sql facts_of_letters(FactScope scope);

/* Of the kind `kind`, for each row of the input. */
Sql facts_of_input(FactScope scope, const char *kind);

/* 'passes' or 'fails', for each row that the live query makes of those. */
Sql facts_of_outcomes(FactScope scope);

/* The rows that pass, as `_stb_id` and the version's columns; and a 'row' for each in `rows`. */
Sql facts_passing_rows(FactScope scope);
Sql facts_of_rows(FactScope scope, Sql rows);

/* 'held', for each row of the table. */
Sql facts_of_table(FactScope scope);
