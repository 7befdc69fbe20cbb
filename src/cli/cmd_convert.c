#include "cli/changing.h"
#include "cli/load.h"
#include "cli/supervised.h"
#include "operation/preview.h"
#include "plan/convert/convert.h"
#include "report/conversion_report.h"

#include <stdlib.h>

typedef struct {
    Changing changing;
    const char *id; /* a plan that is made again keeps the first */
    const Conversion *conversion;
} Converting;

static const Workflow *plan(CatalogChange *change, Diags *diags, const Catalog *catalog)
{
    Converting *converting = (Converting *)change;
    if (!converting->id)
        converting->id = deployment_id_new(diags->arena, catalog->now);
    const Conversion *conversion = converting->conversion =
        plan_conversion(diags, change->manifest, catalog,
                        &converting->changing.call->options.select, converting->id);
    if (!conversion)
        return NULL;
    change->operation.mode = conversion->deployment_id ? MODE_VIRTUAL : MODE_DIRECT;
    change->operation.model_count = conversion->models.count;
    change->operation.run_log.deployment_id = conversion->deployment_id;
    return &conversion->plan->workflow;
}

static json_t *summary(const CatalogChange *change)
{
    return conversion_json(((const Converting *)change)->conversion);
}

static const char *preview(const Changing *changing)
{
    return conversion_preview(((const Converting *)changing)->conversion);
}

static const char *result(const Changing *changing)
{
    return conversion_result(((const Converting *)changing)->conversion);
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest_quietly(call);
    if (!manifest)
        return EXIT_FAILURE;
    CatalogChange change = {
        {.config = manifest->config}, "convert", manifest, plan, .summary = summary};
    Converting converting = {
        .changing = {change, call, "Convert these models?", "conversion", preview, result}};
    return changing_run(&converting.changing);
}

static const Option convert_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...",
     "only these pipelines, and those that refs connect to them", "-s"},
    EVENTS_OPTION,
    {0},
};

const Command convert_command = {
    .name = "convert",
    .summary = "Move built models between direct and virtual mode, without a replay",
    .details = "First change the pipeline's 'mode'. The tables are renamed while rows keep\n"
               "arriving, and readers go on using the same names. An edit that is not built yet\n"
               "waits for the next build.",
    .options = {convert_options, changing_options, project_options, connection_options},
    .run = run,
};
