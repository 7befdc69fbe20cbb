/* readiness.h: which models can be audited, and since when. Times are milliseconds since 1970, by
 * the warehouse's clock. */
#pragma once

#include "catalog/metadata.h"
#include "clickhouse/client.h"
#include "compile/manifest.h"

typedef struct {
    int64_t now_ms;
    Prefixes prefixes;
    Map relations;    /* the names of all in the database */
    Map built_ms;     /* by model name: its last direct build, or 0 if that was left unfinished */
    Map published_ms; /* by the name of a stable view */
} Readiness;

/* Reports and returns false if the catalog cannot be read. Records that cannot be read count as
 * absent. */
bool readiness_read(Client *client, Diags *diags, const char *database, Readiness *readiness);

/* Whether the model's own relation is there, and no build has left it half filled. */
bool readiness_is_built(const Readiness *readiness, const Model *model);

/* When the audit's warm-up ends, or 0 if it is over. */
int64_t readiness_warm_at(const Readiness *readiness, const Audit *audit);
