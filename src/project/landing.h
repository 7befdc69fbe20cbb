/* landing.h: the columns of a Kafka source's landing table. Existing warehouses hold such tables,
 * so the names, the order and the types can never change. */
#pragma once

#include "sql/quote.h"

typedef struct {
    const char *name;
    Sql type;
    Sql filled_from; /* an expression over the Kafka table */
} LandingColumn;

/* Ends with a zeroed row. */
extern const LandingColumn landing_columns[];
