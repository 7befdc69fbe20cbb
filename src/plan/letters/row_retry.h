/* row_retry.h: how the rows that models have quarantined get into their tables, each once.
 *
 * A letter does not prove that its row is missing: a rebuild may have taken the row in, another
 * version of the model may have written the letter, and Kafka may have delivered the message twice.
 * Nor does it name one row, since records and topics share positions. So a letter only marks a
 * *place*, such as a partition and an offset.
 *
 * At each place, what the live query makes of the input now is set against what the table holds
 * (facts.h). That shows which rows are owed, or that it cannot be told (verdicts.h). The owed rows
 * pass through copies of the tables and views below, and one swap moves the copies' parts to the
 * live tables and replaces the letters (retry_steps.h). */
#pragma once

#include "plan/flow/flow.h"
#include "plan/letters/query_shape.h"

/* What shows that a row which the table lacks has never been in it. */
typedef enum {
    PROOF_TABLE,    /* it keeps its rows as they came, until they expire */
    PROOF_LETTERS,  /* it does not, so each such row needs a letter from after the last replay */
    PROOF_NEEDLESS, /* it keeps the highest version of a key and feeds nothing */
} Proof;

/* A table that the model fills: its only one, or that of a deployment. */
typedef struct {
    size_t number; /* among those of all models */
    const Relation *table, *view, *input;
    Relation outcomes; /* the view of its bad rows, made to give a letter for the good ones too */
    Strings columns;   /* that the query selects */
    QueryShape shape;
    const char *state; /* "published", "staged" or "superseded"; NULL in direct mode */
    bool decides;      /* a letter stays while this version cannot take its row */

    const Source *source; /* whose table the input is, or NULL */
    Proof proof;
    Sql is_expired; /* a condition: a row may have been in the table, passed on and left; or NULL */
    bool has_one_message_a_place;

    int64_t owed, failing; /* rows */
} FedVersion;

/* The letters whose rows stay out for one reason. */
typedef struct {
    int64_t letters;
    Strings places; /* the first of them, for people */
} Stranded;

enum { MOST_STRANDED_PLACES = 1000 };

typedef struct {
    int64_t letters;
    int64_t landed, failing; /* rows */
    int64_t needless;        /* letters whose row is in the table, or is left out by the query */
    Stranded gone, unclear, arriving;
    Strings failed_columns;
    bool has_work;
} RetryTally;

typedef struct {
    const Model *model;
    int64_t replayed_at; /* the letters after this have not been through a rebuild */
    Role role;           /* that a place is given by; ROLE_OFFSET stands for the partition too */
    LIST(FedVersion) versions;     /* those that decide come first */
    const char *obstacle, *remedy; /* why it cannot be retried, if so */
    RetryTally tally;
} ModelRetry;

typedef LIST(ModelRetry *) ModelRetries;

typedef struct {
    const Catalog *catalog;
    int64_t until_ms;    /* places with only later letters are left for another run */
    ModelRetries models; /* those that have letters */
    ModelRetries active; /* those of them that there is something to do for */
    Flow flow;           /* the dead letters, the tables of the active ones, and all below */
} RowRetry;
