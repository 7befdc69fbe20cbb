/* renaming.h: a copy of a manifest in which some models have other relations. */
#pragma once

#include "plan/plan.h"

/* `rename` gets each model's copy to change. The inputs of the copies are the copies. */
const Manifest *manifest_renamed(const Plan *plan, const Manifest *original,
                                 void (*rename)(const Plan *plan, Model *model));
