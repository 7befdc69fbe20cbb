/* plan_json.h: a plan as the document that `stb plan --json` prints. docs/commands.md lists the
 * keys. */
#pragma once

#include "plan/plan.h"

json_t *plan_json(const Plan *plan);

/* The part of that which only a virtual plan has. */
json_t *staging_json(const Plan *plan);

/* "exact" or "at_least_once". */
const char *delivery_name(const char *why_inexact);

/* The document of a mixed plan or build. Takes over both references. */
json_t *mixed_json(json_t *virtual, json_t *direct);
