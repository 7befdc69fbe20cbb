#include "plan/groups.h"

Groups groups_find(const Plan *plan)
{
    Groups groups = {0};
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->leader)
            continue;
        Group group = {0};
        EACH(j, plan->sources) {
            if (source_plan_leader(plan->sources.items[j]) == plan->sources.items[i])
                PUSH(plan->arena, group.sources, plan->sources.items[j]);
        }
        EACH(j, plan->entries) {
            PlanEntry *entry = plan->entries.items[j];
            if (entry->source_plan &&
                source_plan_leader(entry->source_plan) == plan->sources.items[i])
                PUSH(plan->arena, group.entries, entry);
        }
        PUSH(plan->arena, groups, group);
    }
    return groups;
}

Handovers group_handovers(const Plan *plan, const Group *group)
{
    Handovers found = {0};
    for (size_t i = 0; group->sources.count > 0 && i < plan->handovers.count; i++) {
        Handover *handover = plan->handovers.items[i];
        if (source_plan_leader(handover->source_plan) ==
            source_plan_leader(group->sources.items[0]))
            PUSH(plan->arena, found, handover);
    }
    return found;
}

bool group_has_models(const Group *group, const SourcePlan *source_plan)
{
    EACH(i, group->entries) {
        if (group->entries.items[i]->source_plan == source_plan)
            return true;
    }
    return false;
}

bool group_pauses(const Group *group, const SourcePlan *source_plan)
{
    return source_plan_is_flowing(source_plan, 0) && group_has_models(group, source_plan);
}
