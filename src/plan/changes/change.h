/* change.h: how a model differs from its baseline. Both modes, the pages and reconcile ask here. */
#pragma once

#include "plan/changes/baseline.h"
#include "resource/object.h"
#include "schema/table_diff.h"

typedef enum {
    QUERY_UNRECORDED,
    QUERY_UNCHANGED,
    QUERY_CHANGED,
    QUERY_RECORD_UNREADABLE,
} QueryStatus;

typedef struct {
    const Model *model;
    Baseline baseline;
    QueryStatus status; /* comments and layout are no change */
    Sql sql;
    const char *hash;  /* of its query now */
    TableDiff edits;   /* what the project has changed in its table */
    TableDiff by_hand; /* from the table as it was built to the table as it is */
    bool changes_refresh, changes_row_policy;
    const char *record; /* optional: metadata to be recorded in place of the model's own */
} Change;

Change change_of(Arena *arena, const Model *model, Baseline baseline);

/* Whether the project has changed anything but the query; and anything at all. */
bool change_is_of_table(const Change *change);
bool change_is_edit(const Change *change);

/* A derived column that is edited, and that a live view below the table reads or another part of
 * the table is made from; else NULL. Those would get other values, keep stale ones, or fail. */
const char *change_column_in_use(const Change *change);

/* Whether the query is as it was, and ALTER can apply all that has changed, if anything has. */
bool change_is_alterable(const Change *change);

/* A column that the model's TTL goes by and `table` lacks, or NULL. An old row would hold its
 * type's default there, and so expire. */
const char *new_column_in_ttl(Arena *arena, const Model *model, const Relation *table);

/* For a person. Those of the table start with '+', '-' or '~'; for the query's, see diff_lines. */
Strings change_table_lines(Arena *arena, const Change *change);
Strings change_query_lines(Arena *arena, const Change *change);
