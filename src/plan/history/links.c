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
static bool add_link(const Plan *plan, Links *links, const PlanEntry *entry)
{
    const Input *driving = entry->model->driving;
    const PlanEntry *owner = plan_table_owner(plan, entry);
    const Relation *live = owner->change.baseline.relation;
    Link link = {relation_is(live, "Null") ? live : replaced_table(owner),
                 entry->change.baseline.view,
                 driving->model ? model_ordinary_name(driving->model) : driving->source->relation};
    links->capacity = links->count; /* so that the ways which share it so far each get a copy */
    PUSH(plan->arena, *links, link);
    return link.table && reads_table(plan->arena, link.view, link.input) &&
           links->count <= MOST_LINKS;
}

/* A feeder that is new has brought no rows yet. */
static void follow(const Plan *plan, const PlanEntry *table, Lineage below, Lineages *found)
{
    Models streams = model_streams(plan->arena, table->model);
    EACH(i, streams) {
        const PlanEntry *stream = plan->entry_of[streams.items[i]->index];
        if (stream->model->into && !stream->change.baseline.view)
            continue;
        Lineage way = below;
        way.top = stream;
        way.is_linked = way.is_linked && add_link(plan, &way.links, stream);
        way.barrier = plan_entry(plan, stream->model->driving);
        if (way.barrier && !is_barrier(plan->arena, way.barrier, stream))
            follow(plan, way.barrier, way, found);
        else
            PUSH(plan->arena, *found, way);
    }
}

Lineages lineages_of(const Plan *plan, const PlanEntry *entry)
{
    Lineages found = {0};
    follow(plan, entry, (Lineage){.is_linked = true}, &found);
    return found;
}

void entry_note_loss(Arena *arena, PlanEntry *entry, const char *loss)
{
    if (loss)
        entry->loss = text_format(arena, "'%s' %s", model_ordinary_name(entry->model), loss);
}
