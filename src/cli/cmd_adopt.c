#include "cli/changing.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "clickhouse/analyzer/analysis.h"
#include "clickhouse/read_views.h"
#include "plan/selection.h"
#include "report/adoption.h"

#include <stdlib.h>

typedef struct {
    Changing changing;
    AdoptRequest request;
    const Adoption *adoption; /* the one that is shown */
} Adopt;

static bool is_live_source(const Input *input, void *catalog)
{
    return input->source && catalog_relation(catalog, input_relation(input));
}

/* A view that the server refused would leave its table without one. */
static bool analyse(const Adoption *adoption, Client *client, Diags *diags)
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

static const Workflow *plan(CatalogChange *change, Diags *diags, const Catalog *catalog)
{
    Adopt *adopt = (Adopt *)change;
    Client *client = change->operation.client;
    if (!catalog_read_views(client, diags, (Catalog *)catalog))
        return NULL;
    const Adoption *adoption = plan_adoption(diags, change->manifest, catalog, &adopt->request);
    if (!adoption || (!adopt->adoption && !analyse(adoption, client, diags)))
        return NULL;
    if (!adopt->adoption)
        adopt->adoption = adoption;
    change->operation.model_count = adoption->adopted.count;
    return &adoption->plan->workflow;
}

static json_t *summary(const CatalogChange *change)
{
    return adoption_json(((const Adopt *)change)->adoption);
}

static const char *preview(const Changing *changing)
{
    return adoption_text(((const Adopt *)changing)->adoption);
}

static const char *result(const Changing *changing)
{
    return adoption_result_text(((const Adopt *)changing)->adoption);
}

static int run(Invocation *call)
{
    const Options *options = &call->options;
    const Manifest *manifest = load_manifest(call);
    if (!manifest ||
        !plan_check_request(call->diags, manifest, &(PlanRequest){.select = options->select}))
        return EXIT_FAILURE;
    Adopt adopt = {{{{.config = manifest->config}, "adopt", manifest, plan, .summary = summary},
                    call,
                    "Take these over?",
                    "adoption",
                    preview,
                    result},
                   .request = {options->select, options->force}};
    return changing_run(&adopt.changing);
}

static const Option adopt_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...",
     "only these models or pipelines, and what they read", "-s"},
    {"--force", OPTION_SWITCH, FIELD(force),
     .help = "also what differs from its model; the next build replaces that"},
    {"--events", OPTION_SWITCH, FIELD(events), .help = "print progress as one JSON object a line"},
    {0},
};

const Command adopt_command = {
    .name = "adopt",
    .summary = "Take hand-made tables and views over where they stand",
    .details = "It checks that each means what its model says, and asks first. No row is copied.",
    .options = {adopt_options, changing_options, project_options, connection_options},
    .run = run,
};
