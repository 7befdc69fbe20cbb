/* assemble.h: the order of a build's steps. Read docs/handover.md before you change it. */
#pragma once

#include "plan/plan.h"

/* Fills the workflow of a plan whose handovers have been chosen. */
void plan_assemble(Plan *plan);
