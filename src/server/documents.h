/* documents.h: the JSON that the pages read. ui/src/api/types/ declares each shape. Times are
 * milliseconds since 1970 by the warehouse's clock, and what is unknown is null. */
#pragma once

#include "catalog/catalog.h"
#include "operation/revision.h"

/* project_json.c: from the project alone. */
json_t *project_json(const Revision *revision);
json_t *model_json(Arena *arena, const Manifest *manifest, const Model *model);

/* As diags_json, each with the `excerpt` that a terminal would show. */
json_t *findings_json(Diags *diags);

/* settings_json.c */
json_t *settings_json(Arena *arena, const Revision *revision);

/* highlight.c: SQL as an array of [class, text]. */
json_t *highlight_json(Arena *arena, const char *sql);
