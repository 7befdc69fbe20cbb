#include "plan/removal/leftovers.h"

#include "base/text.h"
#include "catalog/deployment_names.h"

static bool awaits_promotion(const Manifest *manifest, const Catalog *catalog,
                             const DeclaredRelation *recorded)
{
    const Model *model =
        origin_is_source(recorded) ? NULL : manifest_model(manifest, recorded->owner);
    const Relation *live = catalog_relation(catalog, recorded->relation);
    bool is_published = stable_view_target(live) ||
                        (live && live->spread.table && deployment_of(live->spread.table));
    return is_published && model && model->pipeline->mode == MODE_VIRTUAL && !model->into;
}

OwnedSet leftovers_find(const Manifest *manifest, const Catalog *catalog)
{
    Map declared = declared_relations(manifest, catalog), undeclared = {.arena = catalog->arena};
    EACH(i, catalog->recorded) {
        const DeclaredRelation *recorded = &catalog->recorded.items[i];
        if (!map_get(&declared, recorded->relation) &&
            !awaits_promotion(manifest, catalog, recorded))
            map_put(&undeclared, recorded->relation, recorded);
    }
    OwnedSet leftovers = owned_set(manifest, catalog);
    Strings names = map_sorted_keys(catalog->arena, &undeclared);
    EACH(i, names)
        owned_add(&leftovers, *(const DeclaredRelation *)map_get(&undeclared, names.items[i]));
    return leftovers;
}
