/* json_queries.h: a series of queries whose rows go, more or less as they are, into a document. */
#pragma once

#include "clickhouse/client.h"

#include <jansson.h>

/* Start with `JsonQueries queries = {client, diags};`, and end with json_queries_close. */
typedef struct {
    Client *client;
    Diags *diags;
    Reply reply;  /* the last */
    json_t *held; /* all the answers */
} JsonQueries;

/* An array with an object for each row, which belongs to the series; NULL if the query failed.
 * Once the connection is lost, no more is sent. */
json_t *json_queries_rows(JsonQueries *queries, Sql sql);

/* The same, but a table or database that does not exist has no rows. */
json_t *json_queries_rows_if_any(JsonQueries *queries, Sql sql);

/* The first row, or NULL. */
json_t *json_queries_row(JsonQueries *queries, Sql sql);

/* Makes `value` last as long as the series, and returns it. */
json_t *json_queries_keep(JsonQueries *queries, json_t *value);

/* Why the last query failed, in short. */
const char *json_queries_error(const JsonQueries *queries);

/* Whether that failure was the server's absence, not its refusal. */
bool json_queries_is_lost(const JsonQueries *queries);

void json_queries_close(JsonQueries *queries);

/* A member of a row. Each is 0 or NULL if it is absent or of another type. */
int64_t row_integer(const json_t *row, const char *key);
const char *row_text(const json_t *row, const char *key);
bool row_flag(const json_t *row, const char *key);

/* A new reference to it, or null. */
json_t *row_copy(const json_t *row, const char *key);
