/* deployment_text.h: deployments as a person reads them. Each is whole lines, for stdout. */
#pragma once

#include "plan/deployments/janitor.h"
#include "plan/deployments/rebinding.h"
#include "plan/deployments/reconcile.h"
#include "quality/assessment.h"
#include "quality/deployment_diff.h"

const char *inventory_text(const Inventory *inventory);
const char *deployment_text(const Inventory *inventory, const Deployment *deployment);

/* Each view with its target before and after. */
const char *rebinding_text(const Inventory *inventory, const Rebinding *rebinding);

const char *janitor_text(Arena *arena, const JanitorPlan *janitor_plan, bool is_applied);
const char *assessment_text(Arena *arena, const Assessment *assessment);

/* diff_text.c */
const char *diff_text(Arena *arena, const DeploymentDiff *diff, bool with_data);

/* "1,204", or "-" for a count that is unknown. */
const char *count_text(Arena *arena, int64_t count);

/* Each table, and why it is rejected if it is. */
const char *reconciliation_text(Arena *arena, const Reconciliation *reconciliation);
