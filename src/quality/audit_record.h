/* audit_record.h: an audit's result as it is stored, and as programs get it. */
#pragma once

#include "quality/audit_run.h"

/* docs/tests-and-audits.md lists the keys. */
json_t *audit_result_json(const AuditResult *result);
