/* last_results.h: the last stored result of each test or audit. */
#pragma once

#include "catalog/metadata.h"
#include "clickhouse/client.h"
#include "compile/identity.h"

/* Times are by the warehouse's clock. */
typedef struct {
    Identity identity;
    int64_t every_seconds, warmup_seconds;
    int64_t slot_ms; /* 0 unless it was scheduled */
    int64_t completed_ms;
    int64_t failures;
    const char *status, *trigger;
    const char *payload; /* the result as JSON; only its counts, if it was too large to store */
    const char *error;   /* or NULL */
} LastResult;

/* Fills `results` with a LastResult for each name of a `kind`, "test" or "audit". Deferred results,
 * and those about staged tables, do not count. That there is no history is not a failure. */
Reply last_results_read(Client *client, const char *database, const char *kind, Map *results);

/* How a check has changed since: any of "binding", "definition", "execution" and "schedule".
 * `past` may be NULL, and so is `audit` for a test. */
Strings last_result_drift(Arena *arena, const LastResult *past, const Identity *now,
                          const Audit *audit);

/* {"tests": [...], "audits": [...]}: the `name` of each that the project has, its `last` result or
 * null, and its `drift` since. Reports and returns NULL if the history cannot be read. */
json_t *last_results_json(Client *client, Diags *diags, const Manifest *manifest,
                          Prefixes prefixes);
