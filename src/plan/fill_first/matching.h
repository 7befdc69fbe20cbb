/* matching.h: reading a journal and another table as of one moment, while equal rows may keep
 * arriving in both. */
#pragma once

#include "plan/plan.h"

/* Each function gives SQL for one handover. */
typedef struct {
    Sql (*keys)(const Plan *, const Handover *); /* a query for the keys that are in question */
    Sql (*rows)(const Plan *,
                const Handover *); /* what follows FROM for the journal's with those */
    Sql (*other)(const Plan *, const Handover *); /* a query for the same on the other side */
    const char *keys_purpose;                     /* the work table that gets the first */
} Matching;

/* Returns the condition that any key is in question. Only then does it fill the work tables
 * "counted", with those rows and their `_stb_key`, and "matched". */
const Condition *add_matching(Plan *plan, const Handovers *handovers, const Matching *matching);

void add_matching_drops(Plan *plan, const Handover *handover, const Matching *matching);
