/* test_run.h: running tests. Each is one query that reads no table, so any ClickHouse will do. */
#pragma once

#include "clickhouse/client.h"
#include "state/check_result.h"

typedef LIST(const SqlTest *) TestList;

/* Rows that are alike, and how many. For an assertion, the one value is the row as JSON. */
typedef struct {
    Strings values;
    int64_t count;
} DiffRow;

typedef struct {
    LIST(DiffRow) rows;
    int64_t total; /* of their counts */
} DiffSection;

/* How one expectation was not met. The rows of an assertion are unexpected. */
typedef struct {
    const Expectation *expectation;
    DiffSection missing, unexpected;
} TestDifference;

typedef struct {
    const SqlTest *test;
    Sql sql;
    Verdict verdict; /* passed, failed or error */
    int64_t elapsed_ms;
    LIST(TestDifference) differences;
    const char *error;   /* for VERDICT_ERROR */
    const Diag *finding; /* the same with its place, if the analyzer can tell */
    Strings drift;
} TestResult;

typedef struct {
    /* Set by the caller. */
    Client *client;
    Diags *diags;
    const Manifest *manifest;
    TestList tests;
    bool is_throwaway; /* the server is not the target's, so nothing is recorded on it */
    void (*on_result)(const TestResult *result, void *context); /* optional */
    void *context;

    /* Set by tests_run, in the order of `tests`. */
    LIST(TestResult) results;
} TestRun;

/* Returns the exit code. A test whose query fails is a result like any other; if the server cannot
 * be reached, or at Ctrl-C, it reports that and stops with the results up to then. */
int tests_run(TestRun *run);

/* The tests in the files and folders `paths`, and those that check a selected model; with neither,
 * all. Reports a path, or a selection, that matches none. */
TestList tests_choose(Diags *diags, const Manifest *manifest, const Strings *paths,
                      const Strings *selectors);

/* Saves the SQL that ran under run/tests/ in `target_dir`, or in target/ if that is NULL. Failing
 * to is only a warning. */
void tests_save_sql(const TestRun *run, const char *target_dir);

bool difference_is_assertion(const TestDifference *difference);
