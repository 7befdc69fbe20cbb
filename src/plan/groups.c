#include "plan/groups.h"

/* By Model.index: a source of the entry's group, or NULL. */
typedef SourcePlan **Membership;

static Membership own_sources(const Plan *plan)
{
    Membership sources = NEW_ARRAY(plan->arena, SourcePlan *, plan->manifest->models.count);
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        sources[entry->model->index] = entry->source_plan;
        if (entry->model->into)
            source_plan_join(plan->entry_of[entry->model->into->index]->source_plan,
                             entry->source_plan);
    }
    return sources;
}

static PlanEntries members_of(const Plan *plan, Membership sources, const SourcePlan *leader)
{
    PlanEntries members = {0};
    EACH(i, plan->entries) {
        SourcePlan *own = sources[plan->entries.items[i]->model->index];
        if ((own ? source_plan_leader(own) : NULL) == leader)
            PUSH(plan->arena, members, plan->entries.items[i]);
    }
    return members;
}

static Groups groups_by(const Plan *plan, Membership sources)
{
    Groups groups = {0};
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->leader)
            continue;
        Group group = {.entries = members_of(plan, sources, plan->sources.items[i])};
        EACH(j, plan->sources) {
            if (source_plan_leader(plan->sources.items[j]) == plan->sources.items[i])
                PUSH(plan->arena, group.sources, plan->sources.items[j]);
        }
        PUSH(plan->arena, groups, group);
    }
    return groups;
}

Groups groups_find(const Plan *plan)
{
    return groups_by(plan, own_sources(plan));
}

/* Returns whether one of the two had no group before. */
static bool unite(SourcePlan **a, SourcePlan **b)
{
    bool is_news = !*a != !*b;
    source_plan_join(*a, *b);
    *a = *a ? *a : *b;
    *b = *b ? *b : *a;
    return is_news;
}

Groups groups_with_unstreamed(const Plan *plan)
{
    Membership sources = own_sources(plan);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        EACH(i, plan->entries) {
            const Model *model = plan->entries.items[i]->model;
            EACH(j, model->inputs) {
                const PlanEntry *input = plan_entry(plan, &model->inputs.items[j]);
                has_grown |= input && unite(&sources[model->index], &sources[input->model->index]);
            }
        }
    }
    Groups groups = groups_by(plan, sources);
    PUSH(plan->arena, groups, (Group){.entries = members_of(plan, sources, NULL)});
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
