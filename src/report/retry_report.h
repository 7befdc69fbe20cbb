/* retry_report.h: what a retry of dead letters will do, or has done. */
#pragma once

#include "plan/letters/row_retry.h"
#include "plan/letters/source_retry.h"

/* A line or more for each source and model. */
const char *retry_text(Arena *arena, const SortedLetterSets *sets, const RowRetry *rows,
                       bool is_done);

json_t *retry_json(Arena *arena, const SortedLetterSets *sets, const RowRetry *rows);
