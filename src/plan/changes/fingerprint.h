/* fingerprint.h: what a build records of a model, for later plans to compare it by. These are
 * stored formats. */
#pragma once

#include "resource/object.h"

/* For a direct build, beside the query. `project` is NULL if the relation has no stamp. */
const char *fingerprint_metadata(Arena *arena, const Model *model, const char *project,
                                 const char *query_since);

/* What such a record says. */
typedef struct {
    const char *relation; /* or NULL */
    TableSpec storage;    /* without columns */
    const char *refresh;
    bool quarantines;
    const char *query_since; /* in UTC, if its older rows are of an earlier query; else NULL */
    TableSpec details;
    bool is_adopted;
    bool has_comments; /* an earlier release wrote none, whatever the model described */
} RecordedModel;

RecordedModel fingerprint_read(Arena *arena, const char *metadata);

/* For a virtual build: of the model's relation, and of its materialized view. */
const char *relation_fingerprint(Arena *arena, const Model *model);
const char *view_fingerprint(Arena *arena, const Model *model);

/* What such a build records in the place of a table's query, or NULL; and what that says. A
 * description alone is no reason to stage a model, so the comments are left out. */
const char *relation_details(Arena *arena, const Model *model);
TableSpec relation_details_read(Arena *arena, const char *details);
const char *relation_details_query(Arena *arena, const char *details); /* of a seed; else NULL */

/* Either kind of record, which may be NULL, with the mark of a table that may be older than its
 * input; and whether it has that mark. A rebuild writes a record without it. */
const char *record_as_adopted(Arena *arena, const char *record);
bool record_is_adopted(const char *record);
