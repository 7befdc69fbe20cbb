/* removal_records.h: the rows that say what has been removed. No record is ever deleted. Each
 * function adds nothing if it is given no names. */
#pragma once

#include "catalog/inventory.h"
#include "plan/removal/owned.h"
#include "workflow/workflow.h"

/* A publication of the current deployment without these stable views, which a rollback can undo. */
void add_unpublishing(Workflow *workflow, const Inventory *inventory, const Strings *names);

/* Strikes relations from their deployments and from all publications; see removed_versions.h. */
void add_removed_versions(Workflow *workflow, const Inventory *inventory, const Strings *physicals);

/* Makes the models count as never built, and drops their markers. */
void add_removed_builds(Workflow *workflow, const OwnedSet *doomed, const Strings *models);
