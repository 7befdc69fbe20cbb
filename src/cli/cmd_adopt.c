#include "cli/changing.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "cli/supervised.h"
#include "operation/adoption_preview.h"
#include "plan/selection.h"
#include "report/adoption.h"

#include <stdlib.h>

typedef struct {
    Changing changing;
    AdoptRequest request;
    const Adoption *adoption; /* the one that is shown */
} Adopt;

static const Workflow *plan(CatalogChange *change, Diags *diags, const Catalog *catalog)
{
    Adopt *adopt = (Adopt *)change;
    const Adoption *adoption = adoption_preview(change->operation.client, diags, change->manifest,
                                                catalog, &adopt->request);
    if (!adoption ||
        (!adopt->adoption && !adoption_analyse(change->operation.client, diags, adoption)))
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
     .help = "adopt even what differs from its model; the next build replaces it"},
    EVENTS_OPTION,
    {0},
};

const Command adopt_command = {
    .name = "adopt",
    .summary = "Take over existing tables and views, without copying rows",
    .details = "It checks that each table and view matches its model, and asks before it changes\n"
               "anything.",
    .options = {adopt_options, changing_options, project_options, connection_options},
    .run = run,
};
