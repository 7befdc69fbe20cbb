#include "operation/adoption_preview.h"

#include "clickhouse/analyzer/analysis.h"
#include "clickhouse/read_views.h"

const Adoption *adoption_preview(Client *client, Diags *diags, const Manifest *manifest,
                                 const Catalog *catalog, const AdoptRequest *request)
{
    return catalog_read_views(client, diags, (Catalog *)catalog)
               ? plan_adoption(diags, manifest, catalog, request)
               : NULL;
}

static bool is_live_source(const Input *input, void *catalog)
{
    return input->source && catalog_relation(catalog, input_relation(input));
}

bool adoption_analyse(Client *client, Diags *diags, const Adoption *adoption)
{
    const Catalog *catalog = adoption->plan->catalog;
    Models models = {0};
    EACH(i, adoption->adopted)
        PUSH(diags->arena, models, adoption->adopted.items[i]->model);
    Analysis analysis = {client,
                         adoption->plan->manifest,
                         diags,
                         .exists = is_live_source,
                         .context = (void *)catalog,
                         .database = catalog->database};
    return analysis_check_models(&analysis, &models);
}
