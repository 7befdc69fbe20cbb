/* documents.h: the JSON that the pages read. ui/src/api/types/ declares each shape. Times are
 * milliseconds since 1970 by the warehouse's clock, and what is unknown is null. */
#pragma once

#include "catalog/catalog.h"
#include "server/page_queries.h"
#include "server/revision.h"

/* project_json.c: from the project alone. */
json_t *project_json(const Revision *revision);
json_t *model_json(Arena *arena, const Manifest *manifest, const Model *model);

/* As diags_json, each with the `excerpt` that a terminal would show. */
json_t *findings_json(Diags *diags);

/* settings_json.c */
json_t *settings_json(Arena *arena, const Revision *revision);

/* highlight.c: SQL as an array of [class, text]. */
json_t *highlight_json(Arena *arena, const char *sql);

/* warehouse_json.c. A part that cannot be read is null, and its reason is under `errors`. */
json_t *warehouse_json(PageQueries *queries, const Manifest *manifest, const Catalog *catalog);

/* source_json.c. `consumers` is the result of consumers_read. */
json_t *source_state_json(PageQueries *queries, const Catalog *catalog, const Source *source,
                          const json_t *consumers);

/* A row for each consumer of the database's Kafka tables; NULL if they cannot be read. */
json_t *consumers_read(PageQueries *queries, const Catalog *catalog);

/* "fresh", "lagging" or "stalled"; NULL without a policy. `newest_ms` is 0 for no rows. */
const char *freshness_name(Freshness policy, int64_t newest_ms, int64_t now_ms);

/* activity.c: by table, its `state` and when it was last written. NULL if nothing can be read. */
json_t *activity_read(PageQueries *queries, const Catalog *catalog);

/* health_json.c */
json_t *health_json(PageQueries *queries, json_t *consumers);
