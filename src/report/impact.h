/* impact.h: what an operator wants to know of a plan before approving it. The terminal, the JSON
 * and the pages all say it in these words. */
#pragma once

#include "base/json.h"
#include "plan/plan.h"

typedef struct {
    const char *label, *text;
} ImpactLine;

typedef LIST(ImpactLine) ImpactLines;

/* What readers notice, the rows to replay, the disk needed, and the history that is kept or lost.
 * A label may have several lines, and one with nothing to say has none. */
ImpactLines impact_lines(const Plan *plan);

/* The same as figures, with those lines as `summary`. */
json_t *impact_json(const Plan *plan);

/* What an ALTER does to the rows that are there, a clause for each thing. */
Strings alteration_costs(Arena *arena, const PlanEntry *entry);

/* A time of history/kept_history.h as "2031-03-09 14:05:00"; NULL if it is before all others. */
const char *split_time_text(Arena *arena, int64_t second);
