/* build_result.h: what a build did, as documents. docs/commands.md lists the keys. */
#pragma once

#include "execute/executor.h"
#include "plan/plan.h"
#include "quality/audit_run.h"
#include "state/letter_counts.h"

/* Why the handover turned out not to be exact, or NULL. */
const char *result_inexact(const Execution *execution, const Handover *handover);

/* The execution's own outcome, unless an audit of severity error failed after it. */
Outcome result_outcome(const Execution *execution, const AuditRun *audits);

/* The time before which the model's rows were copied, in UTC; NULL if none were. */
const char *result_split_time(const Plan *plan, const Execution *execution, const PlanEntry *entry);

/* What the steps and the audits did. */
json_t *result_json(const Plan *plan, const Execution *execution, const AuditRun *audits);

/* execution.json. `error` may be NULL. */
json_t *result_execution_json(const Plan *plan, const Execution *execution, const AuditRun *audits,
                              const char *error);

json_t *letter_counts_json(const LetterCounts *counts);

/* One line for a person. */
const char *letter_count_text(Arena *arena, const LetterCount *count);
