/* choice.h: whether a build can fill first and swap last, and whether that gains anything. */
#pragma once

#include "plan/plan.h"

/* What the request or else the project asks for. */
RebuildMode rebuild_mode_of(const Manifest *manifest, const PlanRequest *request);

/* False for new models on new sources, which have nothing to displace and nothing to replay. */
bool swap_is_worthwhile(const Plan *plan);

/* Why it cannot be done, as a clause, and what would help. The reason is NULL if it can. */
typedef struct {
    const char *reason, *remedy;
} SwapObstacle;

SwapObstacle swap_obstacle(const Plan *plan);

/* The most that the live tables in scope take on one node, and so about what their shadows will. */
int64_t swap_bytes_needed(const Plan *plan);

/* Two parts of that: what any swap needs of the database, and what its waits need to see. */
SwapObstacle swap_obstacle_in_database(const Catalog *catalog);
SwapObstacle swap_obstacle_in_sight(const Catalog *catalog, bool has_consumers);
