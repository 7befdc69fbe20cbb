#include "plan/dead_letters.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/deployment_names.h"

const Relation *dead_letters_view_of(Arena *arena, const Catalog *catalog, const Model *model,
                                     const char *id)
{
    const char *name = text_format(arena, "mv__%s" DEAD_LETTERS_SUFFIX, model->name);
    const Relation *view = catalog_relation(catalog, id ? physical_name(arena, name, id) : name);
    /* The name is also that of the view of a model called <name>__dead_letters. */
    return view && view->target && metadata_is(view->target->name, DEAD_LETTERS_TABLE) ? view
                                                                                       : NULL;
}

const Relation *dead_letters_live_view(const Plan *plan, const Model *model)
{
    if (model->dead_letter_view || plan->staging)
        return catalog_relation(plan->catalog, model->dead_letter_view);
    return dead_letters_view_of(plan->arena, plan->catalog, model, NULL);
}

bool dead_letters_differ(const Plan *plan, const Model *model)
{
    const Relation *view = dead_letters_live_view(plan, model);
    return model->dead_letter_view ? !view || !catalog_metadata(plan->catalog, DEAD_LETTERS_TABLE)
                                   : view != NULL;
}

const char *dead_letters_flaw(const Catalog *catalog, const Relation *view)
{
    const Relation *table = catalog_metadata(catalog, DEAD_LETTERS_TABLE);
    if (!view || !table)
        return NULL;
    const char *flaw = agreement_flaw(catalog->arena, table->absent_on.count > 0 ? table : view);
    return flaw ? flaw : agreement_all_flaw(catalog, table->name, table->name);
}
