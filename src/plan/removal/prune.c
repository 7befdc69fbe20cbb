#include "plan/removal/prune.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "plan/removal/leftovers.h"
#include "plan/removal/users.h"

static bool is_held(const Removal *removal, const DeclaredRelation *origin)
{
    for (size_t i = 0; origin_is_source(origin) && i < removal->held.count; i++) {
        if (text_equal(removal->held.items[i].source, origin->owner))
            return true;
    }
    return false;
}

/* A deployment stays fed for as long as it can be rolled back to. To refuse the prune for that
 * would keep the stable views which keep the deployment. */
static void hold_deployed_sources(Removal *removal, const OwnedSet *leftovers)
{
    DependantUses uses = users_find(leftovers);
    EACH(i, uses) {
        const DeclaredRelation *origin = &uses.items[i].used->origin;
        const char *id = user_deployment(leftovers->catalog, &uses.items[i].user);
        if (id && origin_is_source(origin) && !is_held(removal, origin))
            PUSH(leftovers->catalog->arena, removal->held, (HeldSource){origin->owner, id});
    }
}

static void note_replaced(Removal *removal, const Plan *direct, const PlanEntries *entries)
{
    EACH(i, *entries) {
        const PlanEntry *entry = entries->items[i];
        if (entry->is_kept && entry->change.status != QUERY_CHANGED)
            continue;
        Strings names = model_object_names(direct->arena, entry->model);
        EACH(j, names)
            PUSH(direct->arena, removal->replaced, names.items[j]);
    }
}

/* Also those that went without a record, as when an earlier prune was killed. */
static void find_unpublished(Removal *removal)
{
    const Catalog *catalog = removal->inventory->catalog;
    Map declared = declared_relations(removal->doomed.manifest, catalog);
    Map bound = inventory_recorded(removal->inventory, NULL);
    EACH(i, bound.entries) {
        const char *name = bound.entries.items[i].key;
        if (bound.entries.items[i].value && !map_get(&declared, name) &&
            (map_get(&removal->doomed.by_name, name) || !catalog_relation(catalog, name)))
            PUSH(catalog->arena, removal->unpublished, name);
    }
}

static void find_removed_models(Removal *removal)
{
    const Catalog *catalog = removal->inventory->catalog;
    EACH(i, catalog->recorded) {
        const DeclaredRelation *recorded = &catalog->recorded.items[i];
        if (!origin_is_source(recorded) && map_get(&catalog->fingerprints, recorded->owner) &&
            !manifest_model(removal->doomed.manifest, recorded->owner))
            strings_add_once(catalog->arena, &removal->models, recorded->owner);
    }
}

Removal *plan_prune(Diags *diags, const Manifest *manifest, const Inventory *inventory,
                    const Plan *direct)
{
    Removal *removal = removal_new(manifest, inventory);
    OwnedSet leftovers = leftovers_find(manifest, inventory->catalog);
    hold_deployed_sources(removal, &leftovers);
    EACH(i, leftovers.list) {
        if (!is_held(removal, &leftovers.list.items[i]->origin))
            owned_add(&removal->doomed, leftovers.list.items[i]->origin);
    }
    if (direct) {
        note_replaced(removal, direct, &direct->entries);
        note_replaced(removal, direct, &direct->altered);
    }
    find_unpublished(removal);
    find_removed_models(removal);
    removal->hint_of_leftover = "prune again once that has gone";
    removal->hint_of_size = "raise max_table_size_to_drop in the connection's settings";
    removal->workflow.aftermath = "the build is complete, and only some leftovers may be gone";
    return removal_plan(removal, diags) ? removal : NULL;
}
