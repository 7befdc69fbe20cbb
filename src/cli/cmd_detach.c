#include "cli/changing.h"
#include "cli/deploying.h"
#include "cli/load.h"
#include "report/upkeep_report.h"

#include <stdlib.h>

typedef struct {
    Changing changing;
    const Detachment *detachment;
} Detaching;

static const Workflow *plan(CatalogChange *change, Diags *diags, const Catalog *catalog)
{
    Detaching *detaching = (Detaching *)change;
    const Invocation *call = detaching->changing.call;
    detaching->detachment =
        plan_detachment(inventory_take(catalog), diags, deploying_id(call), &call->options.select);
    if (!detaching->detachment)
        return NULL;
    change->operation.run_log.deployment_id = detaching->detachment->deployment_id;
    return &detaching->detachment->workflow;
}

static json_t *summary(const CatalogChange *change)
{
    return detachment_json(((const Detaching *)change)->detachment);
}

static const char *preview(const Changing *changing)
{
    return detachment_preview(changing->call->arena, ((const Detaching *)changing)->detachment);
}

static const char *result(const Changing *changing)
{
    return detachment_result(changing->call->arena, ((const Detaching *)changing)->detachment);
}

static int run(Invocation *call)
{
    if (!deploying_check_id(call, "--latest", call->options.latest))
        return EXIT_USAGE;
    CatalogChange change = {{.config = load_config(call), .mode = MODE_VIRTUAL},
                            "deployment detach",
                            .plan = plan,
                            .summary = summary};
    Detaching detaching = {.changing = {change, call, "Stop feeding these tables for good?",
                                        "detachment", preview, result}};
    return change.operation.config ? changing_run(&detaching.changing) : EXIT_FAILURE;
}

static const Option detach_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "MODEL...", "only the views of these models", "-s"},
    {0},
};

const Command deployment_detach_command = {
    .name = "deployment detach",
    .summary = "Stop new rows from reaching a deployment's tables",
    .details = "Use it for a version that throws on a row. It drops the materialized views,\n"
               "which cannot be undone. The tables stay readable.",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {detach_options, latest_option, changing_options, project_options,
                connection_options},
    .run = run,
};
