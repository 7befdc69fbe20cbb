#include "plan/history/links.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "sql/table_engine.h"

enum { MOST_LINKS = 8 };

const Relation *replaced_table(const PlanEntry *entry)
{
    const Relation *table = entry->change.baseline.relation;
    return table && !entry->model->into && text_ends_with(table->engine, "MergeTree") ? table
                                                                                      : NULL;
}

bool copies_history(const PlanEntry *entry)
{
    return (entry->handover && entry->handover->copied) || entry->history || entry->is_linked;
}

static bool is_barrier(Arena *arena, const PlanEntry *parent, const PlanEntry *child)
{
    const Model *model = parent->model;
    return replaced_table(parent) &&
           (copies_history(parent) ||
            (child->root == child &&
             (model->ttl || family_merges_rows(engine_family(arena, model->engine)))));
}

static bool reads_table(Arena *arena, const Relation *view, const char *name)
{
    for (size_t i = 0; view && i < view->reads.count; i++) {
        if (text_equal(ordinary_name(arena, relation_key(view->reads.items[i])), name))
            return true;
    }
    return false;
}

/* False if the entry's live view is gone, or reads something else than the project says. */
static bool add_link(Arena *arena, Links *links, const PlanEntry *entry)
{
    const Input *driving = entry->model->driving;
    const Relation *live = entry->change.baseline.relation;
    Link link = {relation_is(live, "Null") ? live : replaced_table(entry),
                 entry->change.baseline.view,
                 driving->model ? model_ordinary_name(driving->model) : driving->source->relation};
    PUSH(arena, *links, link);
    return link.table && !entry->model->mixes_streams &&
           reads_table(arena, link.view, link.input) && links->count <= MOST_LINKS;
}

Lineage lineage_of(const Plan *plan, const PlanEntry *entry)
{
    Lineage lineage = {.top = entry};
    lineage.is_linked = add_link(plan->arena, &lineage.links, entry);
    while ((lineage.barrier = plan_entry(plan, lineage.top->model->driving)) &&
           !is_barrier(plan->arena, lineage.barrier, lineage.top)) {
        lineage.top = lineage.barrier;
        lineage.is_linked = lineage.is_linked && add_link(plan->arena, &lineage.links, lineage.top);
    }
    return lineage;
}

void entry_note_loss(Arena *arena, PlanEntry *entry, const char *loss)
{
    if (loss)
        entry->loss = text_format(arena, "'%s' %s", model_ordinary_name(entry->model), loss);
}
