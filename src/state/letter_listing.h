/* letter_listing.h: the dead letters by owner and cause, for `stb dead-letters list` and `purge`.
 */
#pragma once

#include "clickhouse/client.h"
#include "plan/letters/letter_selection.h"

typedef struct {
    Strings columns;     /* that failed */
    const char *error;   /* of a message that could not be decoded; else NULL */
    const char *example; /* the newest letter's bad values */
    int64_t letters;
} LetterCause;

typedef enum { OWNER_MODEL, OWNER_SOURCE, OWNER_REMOVED } LetterOwnerKind;

typedef struct {
    const char *name;
    LetterOwnerKind kind;
    int64_t letters;
    int64_t oldest_ms, newest_ms;
    LIST(LetterCause) causes; /* the commonest, in that order */
} LetterOwner;

typedef struct {
    const char *owner;
    int64_t set_aside_ms;
    Strings failed_columns;
    const char *payload;
    const char *partition, *offset; /* numbers; each may be NULL */
} Letter;

typedef struct {
    LIST(LetterOwner) owners; /* by name */
    int64_t total;
    LIST(Letter) newest;
} LetterListing;

/* A query for each name that has letters, and how many. NULL if there is no table of them. */
Sql letter_owners_sql(const Catalog *catalog);

/* Each of these reports and returns false if it fails. The first sets `names` to those that the
 * selectors stand for, and that have letters of this project. */
bool letter_owners_read(Client *client, Diags *diags, const Catalog *catalog,
                        const Manifest *manifest, const Strings *selectors, Strings *names);

/* Of the letters that meet the condition: the owners; and the newest `limit`. */
bool letter_listing_read(Client *client, Diags *diags, const Catalog *catalog,
                         const Manifest *manifest, Sql condition, LetterListing *listing);
bool letter_listing_read_newest(Client *client, Diags *diags, const Catalog *catalog, Sql condition,
                                int64_t limit, LetterListing *listing);
