/* joined_drops.h: fewer statements for a run's clean-up. */
#pragma once

#include "workflow/workflow.h"

/* Makes one statement of drops of work objects that follow each other, outside any block. The
 * server drops its tables in order, and it keeps the id of the first. */
void workflow_join_drops(Workflow *workflow);
