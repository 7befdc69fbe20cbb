/* live_view.h: the parts of a live view or dictionary that the catalog keeps only as text. */
#pragma once

#include "catalog/catalog.h"

typedef struct {
    Columns attributes; /* the keys among them, in the order of the definition */
    Strings keys;
    const char *layout;        /* "HASHED(SHARDS 4)" */
    int64_t shortest, longest; /* its lifetime, in seconds */
    const char *query;         /* that gives its rows; NULL unless they come from this server */
    const char *oddity; /* the first thing about it that no model can say, as a clause; or NULL */
} LiveDictionary;

LiveDictionary live_dictionary(Arena *arena, const Relation *relation);

/* The query of any view or dictionary, or NULL. */
const char *live_query(Arena *arena, const Relation *relation);

/* Whether the view's definition has a UNION, of which its `query` is the one part that runs. */
bool live_has_idle_branches(const Relation *view);

/* Whether the server shows the view's query without a secret, which may be a whole string or the
 * password in a URL. No view can then be made from that text. */
bool live_hides_secret(Arena *arena, const Relation *view);

/* The one of the view's `selected` that fills a column, or NULL. A dictionary goes by position
 * where the names do not fit. */
const Column *live_output_for(Arena *arena, const Relation *view, const char *column);

/* "90 MINUTE" for a schedule such as "EVERY 1 HOUR 30 MINUTE"; NULL if no `refresh` means the same.
 * Equal periods give equal texts. */
const char *schedule_as_period(Arena *arena, const char *schedule);

/* "DEFINER = ann SQL SECURITY DEFINER" if the view says as whom it runs; else NULL. */
const char *live_security(Arena *arena, const Relation *view);

/* A relation's comment without its stamp, or NULL. */
const char *live_description(Arena *arena, const Relation *relation);
