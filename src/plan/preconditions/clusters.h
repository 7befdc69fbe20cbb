/* clusters.h: what a cluster's nodes disagree about, and what cannot be built on shards or
 * replicas. */
#pragma once

#include "plan/plan.h"

void cluster_check(Plan *plan, Diags *diags);
