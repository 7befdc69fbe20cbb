/* The commands that look at deployments. */
#include "cli/deploying.h"
#include "operation/deployment_audit.h"
#include "operation/read_inventory.h"
#include "report/assessment_json.h"
#include "report/deployment_json.h"
#include "report/deployment_text.h"
#include "report/diff_json.h"

#include <stdlib.h>

static const Inventory *read_inventory(const Maintenance *maintenance)
{
    return inventory_read(maintenance->operation.client, maintenance->operation.diags,
                          maintenance->operation.config);
}

static int list(Invocation *call, Maintenance *maintenance)
{
    const Inventory *inventory = read_inventory(maintenance);
    if (inventory)
        deploying_print(call, inventory_json(inventory), inventory_text(inventory));
    return inventory ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int show(Invocation *call, Maintenance *maintenance)
{
    const Inventory *inventory = read_inventory(maintenance);
    const Deployment *deployment =
        inventory ? inventory_find(inventory, call->diags, deploying_id(call)) : NULL;
    if (deployment)
        deploying_print(call, deployment_json(inventory, deployment),
                        deployment_text(inventory, deployment));
    return deployment ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int diff(Invocation *call, Maintenance *maintenance)
{
    const Inventory *inventory = read_inventory(maintenance);
    const DeploymentDiff *result =
        inventory ? diff_deployments(maintenance->operation.client, call->diags, inventory,
                                     deploying_id(call), call->options.data)
                  : NULL;
    if (result)
        deploying_print(call, diff_json(inventory, result),
                        diff_text(call->arena, result, call->options.data));
    return result ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int audit(Invocation *call, Maintenance *maintenance)
{
    const Assessment *assessment;
    int code = deployment_audit_run(maintenance->operation.client, call->diags,
                                    maintenance->manifest, maintenance->deployment_id, &assessment);
    if (assessment)
        deploying_print(call, assessment_json(assessment),
                        assessment_text(call->arena, assessment));
    return code;
}

static int doctor(Invocation *call, Maintenance *maintenance)
{
    const Inventory *inventory = inventory_of_catalog(maintenance->operation.client, call->diags,
                                                      maintenance->operation.config);
    if (inventory)
        deploying_print(call, inventory_doctor_json(inventory), NULL);
    return inventory ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_on_one(Invocation *call, CommandNeeds needs,
                      int (*body)(Invocation *, Maintenance *))
{
    return deploying_check_id(call, "--latest", call->options.latest)
               ? deploying_run(call, needs, body)
               : EXIT_USAGE;
}

static int run_list(Invocation *call)
{
    return deploying_run(call, NEEDS_VIRTUAL_PIPELINE, list);
}

static int run_show(Invocation *call)
{
    return run_on_one(call, NEEDS_VIRTUAL_PIPELINE, show);
}

static int run_diff(Invocation *call)
{
    return run_on_one(call, NEEDS_VIRTUAL_PIPELINE, diff);
}

static int run_audit(Invocation *call)
{
    return run_on_one(call, NEEDS_MODELS, audit);
}

static int run_doctor(Invocation *call)
{
    return deploying_run(call, NEEDS_VIRTUAL_PIPELINE, doctor);
}

const Command deployment_list_command = {
    .name = "deployment list",
    .summary = "List the deployments of virtual pipelines",
    .options = {json_option, project_options, connection_options},
    .run = run_list,
};

const Command deployment_show_command = {
    .name = "deployment show",
    .summary = "Show one deployment, with its tables and views",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {latest_option, json_option, project_options, connection_options},
    .run = run_show,
};

static const Option diff_options[] = {
    {"--data", OPTION_SWITCH, FIELD(data), .help = "also compare the rows, value by value"},
    {0},
};

const Command deployment_diff_command = {
    .name = "deployment diff",
    .summary = "Compare a deployment with what is published, or with another",
    .details = "ID compares the published version with that deployment, and FROM:TO compares two\n"
               "deployments. On either side, 'active' stands for the published version.",
    .argument_names = "[ID | FROM:TO]",
    .max_arguments = 1,
    .options = {diff_options, latest_option, json_option, project_options, connection_options},
    .run = run_diff,
};

const Command deployment_audit_command = {
    .name = "deployment audit",
    .summary = "Judge whether a deployment is ready to promote",
    .details =
        "It measures lag and row counts, and runs the project's audits on the staged tables.\n"
        "The result is advice: the exit code is 0 whatever it finds.",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {latest_option, json_option, project_options, connection_options},
    .run = run_audit,
};

const Command doctor_command = {
    .name = "doctor",
    .summary = "Report the state of every stable view, as JSON",
    .details = "A stable view is the view that readers of a virtual model query. It points at\n"
               "the table of one deployment.",
    .options = {project_options, connection_options},
    .run = run_doctor,
};
