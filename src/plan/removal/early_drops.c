#include "plan/removal/early_drops.h"

#include "plan/removal/drop_order.h"

static void note_tables(Map *tables, const PlanEntries *entries)
{
    EACH(i, *entries)
        map_put(tables, entries->items[i]->model->relation, entries->items[i]);
}

static bool is_among(const Plan *plan, const Map *names, const Relation *relation)
{
    return relation && map_get(names, relation->name) &&
           relation == catalog_mentioned(plan->catalog, relation->name);
}

static bool touches(const Plan *plan, const Relation *view, const Map *tables)
{
    EACH(i, view->reads) {
        if (is_among(plan, tables, view->reads.items[i]))
            return true;
    }
    return is_among(plan, tables, view->target);
}

static bool blocks_source(const Plan *plan, const Relation *view)
{
    EACH(i, plan->sources) {
        const Relation *consumer = plan->sources.items[i]->kafka_table;
        if (consumer && consumer->failing_view == view)
            return true;
    }
    return false;
}

/* A swap is possible under a dictionary, and a drop is not. */
static bool is_in_the_way(const Plan *plan, const Relation *leftover, const Map *going)
{
    if (relation_is(leftover, "MaterializedView"))
        return touches(plan, leftover, going) || blocks_source(plan, leftover);
    return relation_is_query(leftover) && touches(plan, leftover, going);
}

/* What reads one of them goes early too, so the search goes on until it finds no more. */
void early_drops_find(Plan *plan, const OwnedSet *leftovers)
{
    Map going = {.arena = plan->arena};
    note_tables(&going, &plan->entries);
    note_tables(&going, &plan->altered);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        EACH(i, leftovers->list) {
            const Relation *leftover = leftovers->list.items[i]->relation;
            if (map_get(&going, leftover->name) || !is_in_the_way(plan, leftover, &going))
                continue;
            map_put(&going, leftover->name, leftover);
            PUSH(plan->arena, plan->early_drops, (Relation *)leftover);
            has_grown = true;
        }
    }
}

void add_early_drops(Plan *plan)
{
    if (plan->early_drops.count == 0 || plan->has_added_early_drops)
        return;
    plan->has_added_early_drops = true;
    add_ordered_drops(&plan->workflow, plan->catalog, &plan->early_drops, (Settings){0});
    add_wait_for_inserts(&plan->workflow, plan->catalog, &plan->early_drops);
}
