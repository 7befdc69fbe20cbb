/* landing_ttl.h: when a build alters the TTL of a landing table. */
#pragma once

#include "plan/plan.h"

/* False for a source that has no landing table. */
bool landing_ttl_differs(const Catalog *catalog, const Source *source);

/* Sets `ttl_change`, and warns of a loss or of a difference that stays. */
void landing_ttl_choose(Plan *plan, SourcePlan *source_plan);
