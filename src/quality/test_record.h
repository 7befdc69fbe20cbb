/* test_record.h: a test's result as it is stored, and as programs get it. */
#pragma once

#include "quality/test_run.h"

/* docs/tests-and-audits.md lists the keys. */
json_t *test_result_json(const TestResult *result);
