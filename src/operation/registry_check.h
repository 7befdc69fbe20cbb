/* registry_check.h: a plan's Avro sources against the newest schemas in their registries. */
#pragma once

#include "plan/plan.h"

/* Adds warnings to the plan. Reports and returns false if the plan would start a consumer that
 * could decode nothing. */
bool registry_check(Diags *diags, Plan *plan);
