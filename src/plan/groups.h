/* groups.h: sources whose models are joined to each other form a group, and are paused together. */
#pragma once

#include "plan/plan.h"

typedef struct {
    LIST(SourcePlan *) sources;
    PlanEntries entries; /* dependencies first */
} Group;

typedef LIST(Group) Groups;

/* Only streamed models are among their entries. */
Groups groups_find(const Plan *plan);

/* The same with all models. One that is not streamed is in the group of those that it reads and of
 * those that read it, which makes one group of them. The last group has no sources, and the rest.
 */
Groups groups_with_unstreamed(const Plan *plan);

/* The handovers of the group's models, of all waves. */
Handovers group_handovers(const Plan *plan, const Group *group);

bool group_has_models(const Group *group, const SourcePlan *source_plan);

/* Whether it has, and that source flows from the start, so that it must be paused for them. */
bool group_pauses(const Group *group, const SourcePlan *source_plan);
