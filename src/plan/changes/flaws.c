#include "plan/changes/flaws.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/deployment_names.h"
#include "resource/model.h"
#include "resource/source_kind.h"

const char *cluster_model_flaw(const Catalog *catalog, const Relation *relation)
{
    const char *flaw = agreement_model_flaw(catalog, relation);
    for (size_t i = 0; !flaw && relation && i < relation->writers.count; i++) {
        if (text_starts_with(relation->writers.items[i]->name, "mv__"))
            flaw = agreement_flaw(catalog->arena, relation->writers.items[i]);
    }
    return flaw;
}

const char *cluster_source_flaw(const Catalog *catalog, const Source *source)
{
    const Relation *landing = catalog_relation(catalog, source->relation);
    if (!source_is_managed(source) || !landing)
        return NULL;
    if (landing->absent_on.count > 0)
        return agreement_flaw(catalog->arena, landing);
    const char *flaw =
        agreement_flaw(catalog->arena, catalog_relation(catalog, source->kafka.table));
    flaw =
        flaw ? flaw : agreement_flaw(catalog->arena, catalog_relation(catalog, source->kafka.view));
    return flaw ? flaw : agreement_all_flaw(catalog, landing->name, landing->name);
}

const char *cluster_binding_flaw(const Catalog *catalog, const Model *model)
{
    const Relation *published = catalog_published(catalog, model->relation);
    if (!published)
        return NULL;
    const char *flaw = agreement_flaw(catalog->arena, catalog_relation(catalog, model->relation));
    return flaw || relation_is_query(published)
               ? flaw
               : agreement_all_flaw(catalog, model->relation, published->name);
}

const Relation *dead_letters_view_of(Arena *arena, const Catalog *catalog, const Model *model,
                                     const char *id)
{
    const char *name = text_format(arena, "mv__%s" DEAD_LETTERS_SUFFIX, model->name);
    const Relation *view = catalog_relation(catalog, id ? physical_name(arena, name, id) : name);
    /* The name is also that of the view of a model called <name>__dead_letters. */
    return view && view->target && metadata_is(view->target->name, DEAD_LETTERS_TABLE) ? view
                                                                                       : NULL;
}

const char *dead_letters_flaw(const Catalog *catalog, const Relation *view)
{
    const Relation *table = catalog_metadata(catalog, DEAD_LETTERS_TABLE);
    if (!view || !table)
        return NULL;
    const char *flaw = agreement_flaw(catalog->arena, table->absent_on.count > 0 ? table : view);
    return flaw ? flaw : agreement_all_flaw(catalog, table->name, table->name);
}
