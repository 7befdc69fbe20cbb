/* check_result.h: how a test or an audit came out, and what is stored about that. */
#pragma once

#include "compile/identity.h"

typedef enum {
    VERDICT_PASSED,
    VERDICT_WARNING, /* an audit of that severity found rows */
    VERDICT_FAILED,
    VERDICT_ERROR, /* the query did not run to its end */
    VERDICT_DEFERRED,
    VERDICT_KINDS,
} Verdict;

extern const char *const verdict_names[VERDICT_KINDS];

/* A row of the table of results. */
typedef struct {
    const char *kind; /* "test" or "audit" */
    const char *name;
    Identity identity;
    const char *trigger;
    int64_t slot_ms; /* of a scheduled run, by the warehouse's clock; otherwise 0 */
    int64_t every_seconds, warmup_seconds;
    Verdict verdict;
    const char *severity; /* NULL for a test */
    int64_t failures;
    json_t *payload;
    const char *error; /* or NULL */
} CheckResult;
