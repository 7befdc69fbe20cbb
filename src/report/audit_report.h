/* audit_report.h: the results of audits, for programs and for people. */
#pragma once

#include "quality/audit_run.h"

/* An array of those. */
json_t *audit_results_json(const AuditRun *run);

/* What `stb audit --json` prints. */
json_t *audit_run_json(const AuditRun *run);

/* Appends a line for each result, with what there is to say about it underneath. */
void audit_results_put(Buf *out, const AuditRun *run, const char *indent, bool colour);

/* "4 audits: 3 passed, 1 failed." */
const char *audit_run_summary(Arena *arena, const AuditRun *run);
