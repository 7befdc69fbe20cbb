/* sample_fields.h: the fields of a source's JSON messages, as ClickHouse infers them from some. */
#pragma once

#include "clickhouse/client.h"
#include "project/source.h"

typedef struct {
    Columns fields;
    const char *origin; /* "the newest messages of the topic" */
} SampledFields;

/* Takes the landing table's messages, else the topic's, else the source's `sample_messages`.
 * Reports and returns no fields if none of those has a JSON object. It changes nothing. */
SampledFields fields_sample(Client *client, Diags *diags, const char *database,
                            const Source *source);
