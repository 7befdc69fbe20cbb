/* deduplication.h: models that treat a repeated insert otherwise than their adopted table. */
#pragma once

#include "plan/plan.h"

/* Adds a warning for each. */
void deduplication_check(Plan *plan);
