/* linking.h: where only storage has changed, a deployment takes the published parts as they are. */
#pragma once

#include "plan/plan.h"

/* Sets `is_linked`, for a root together with all that its replay would fill. */
void linking_choose(Plan *plan);

/* A linked part still has the old TTL's times. Does nothing for any other entry. */
void add_materializations(Plan *plan, const PlanEntry *entry, const char *table);
