/* reading.h: a series of queries whose rows go, more or less as they are, into a document. */
#pragma once

#include "clickhouse/client.h"

#include <jansson.h>

/* Start with `Reading reading = {client, diags};`, and end with reading_close. */
typedef struct {
    Client *client;
    Diags *diags;
    Reply reply;  /* the last */
    json_t *held; /* all the answers */
} Reading;

/* An array with an object for each row, which belongs to the reading; NULL if the query failed.
 * Once the connection is lost, no more is sent. */
json_t *reading_rows(Reading *reading, const char *sql);

/* The same, but a table or database that does not exist has no rows. */
json_t *reading_rows_if_any(Reading *reading, const char *sql);

/* The first row, or NULL. */
json_t *reading_row(Reading *reading, const char *sql);

/* Makes `value` last as long as the reading, and returns it. */
json_t *reading_keep(Reading *reading, json_t *value);

/* Why the last query failed, in short. */
const char *reading_error(const Reading *reading);

/* Whether that failure was the server's absence, not its refusal. */
bool reading_is_lost(const Reading *reading);

void reading_close(Reading *reading);

/* A member of a row. Each is 0 or NULL if it is absent or of another type. */
int64_t row_integer(const json_t *row, const char *key);
const char *row_text(const json_t *row, const char *key);
