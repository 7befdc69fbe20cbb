/* probe.h: questions about the rows of tables, which a plan can do without if it must. */
#pragma once

#include "base/list.h"
#include "sql/quote.h"

typedef struct {
    Sql sql; /* a query for one value that is not NULL; if it is NULL, nothing is asked */
    const char *answer; /* as text; NULL if the server refused it, or the time ran out */
} Probe;

typedef LIST(Probe *) Probes;
