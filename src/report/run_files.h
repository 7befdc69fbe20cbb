/* run_files.h: target/run/plan/ and target/run/build/. They are for people; nothing reads them
 * back. Each folder is swapped in whole, and failing to write one is only a warning. */
#pragma once

#include "execute/executor.h"
#include "plan/plan.h"
#include "quality/audit_run.h"

void run_files_write_plan(Diags *diags, const Plan *plan, const char *plan_document);

/* A virtual build's are written before it runs. Failing to is an error, and returns false. */
bool run_files_write_staging(Diags *diags, const Plan *plan);

void run_files_write_build(Diags *diags, const Plan *plan, const Execution *execution,
                           const AuditRun *audits, const char *error);
