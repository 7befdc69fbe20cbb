/* page_queries.h: a series of queries whose rows go, more or less as they are, into a document. */
#pragma once

#include "clickhouse/client.h"

#include <jansson.h>

/* Start with `Reading reading = {client, diags};`, and end with page_queries_close. */
typedef struct {
    Client *client;
    Diags *diags;
    Reply reply;  /* the last */
    json_t *held; /* all the answers */
} PageQueries;

/* An array with an object for each row, which belongs to the reading; NULL if the query failed.
 * Once the connection is lost, no more is sent. */
json_t *page_queries_rows(PageQueries *queries, Sql sql);

/* The same, but a table or database that does not exist has no rows. */
json_t *page_queries_rows_if_any(PageQueries *queries, Sql sql);

/* The first row, or NULL. */
json_t *page_queries_row(PageQueries *queries, Sql sql);

/* Makes `value` last as long as the reading, and returns it. */
json_t *page_queries_keep(PageQueries *queries, json_t *value);

/* Why the last query failed, in short. */
const char *page_queries_error(const PageQueries *queries);

/* Whether that failure was the server's absence, not its refusal. */
bool page_queries_is_lost(const PageQueries *queries);

void page_queries_close(PageQueries *queries);

/* A member of a row. Each is 0 or NULL if it is absent or of another type. */
int64_t row_integer(const json_t *row, const char *key);
const char *row_text(const json_t *row, const char *key);
bool row_flag(const json_t *row, const char *key);

/* A new reference to it, or null. */
json_t *row_copy(const json_t *row, const char *key);
