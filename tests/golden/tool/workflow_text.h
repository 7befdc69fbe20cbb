/* workflow_text.h: all that a workflow would do, for a person to compare. */
#pragma once

#include "workflow/workflow.h"

/* To stdout. A statement's lines start with '|'. */
void workflow_print(const Workflow *workflow);
