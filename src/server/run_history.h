/* run_history.h: runs as the pages show them, from the history in the warehouse, wherever they were
 * started. What these return belongs to the call's queries, whose `reply` says why it is NULL. */
#pragma once

#include "server/api.h"

/* Each text may be NULL, for any. */
typedef struct {
    const char *group; /* "checks" for tests and audits, or "changes" for the rest */
    const char *kind;  /* a command, or "scheduled audit" */
    const char *status;
    /* Only the runs that come after this one, if it has an id. */
    const char *before_id;
    int64_t before_ms;
    size_t limit;
} RunFilter;

typedef struct {
    LIST(json_t *) runs; /* newest first */
    bool has_more;
    Strings kinds; /* of all runs, whatever the filter */
} RunPage;

/* False if a query has failed. */
bool run_history_page(Call *call, const RunFilter *filter, RunPage *page);

/* Also NULL if there is no such run. */
json_t *run_history_find(Call *call, const char *id);

/* Of a run that has been found. */
json_t *run_history_events(Call *call, const char *id, int64_t after);

/* The rows, of which there is one at most, with the statement's `sql`. */
json_t *run_history_statement(Call *call, const char *id, int64_t sequence);

/* After so long without a sign of life. */
int64_t run_presumed_failed_ms(const Call *call);
