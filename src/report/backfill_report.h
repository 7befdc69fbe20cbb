/* backfill_report.h: what `stb backfill` is about to do, and has done. */
#pragma once

#include "plan/backfill/backfill_plan.h"

const char *backfill_preview_text(const BackfillPlan *plan);

/* Each is for a run that has succeeded, so that its new files have landed. */
const char *backfill_result_text(const BackfillPlan *plan, int64_t elapsed_ms);
json_t *backfill_json(const BackfillPlan *plan);
