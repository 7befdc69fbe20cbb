/* test_report.h: the results of tests, for people, for programs and for CI servers. */
#pragma once

#include "quality/test_run.h"

/* Appends the result's line, and its differences or its error underneath. */
void test_result_put(Buf *out, const TestResult *result, bool verbose, bool colour);

/* "4 tests: 3 passed, 1 failed." */
const char *test_run_summary(Arena *arena, const TestRun *run);

json_t *test_run_json(const TestRun *run);

/* A JUnit XML document. */
const char *test_run_junit(Arena *arena, const TestRun *run);
