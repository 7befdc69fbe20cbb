#include "base/text.h"
#include "cli/deploying.h"
#include "operation/read_inventory.h"
#include "plan/codes.h"
#include "report/deployment_json.h"
#include "report/deployment_text.h"

#include <stdlib.h>

static JanitorLimits limits_of(const Options *options)
{
    JanitorLimits limits = {JANITOR_RETENTION_DAYS, JANITOR_ROLLBACK_DEPLOYMENTS};
    if (options->retention_days)
        text_to_integer(options->retention_days, &limits.retention_days);
    if (options->rollback_deployments)
        text_to_integer(options->rollback_deployments, &limits.rollback_deployments);
    return limits;
}

static int preview(Invocation *call, Maintenance *maintenance)
{
    const Inventory *inventory =
        inventory_read(maintenance->operation.client, call->diags, maintenance->operation.config);
    if (!inventory)
        return EXIT_FAILURE;
    const JanitorPlan *janitor_plan = plan_janitor(inventory, limits_of(&call->options));
    deploying_print(call, janitor_json(inventory, janitor_plan, false),
                    janitor_text(call->arena, janitor_plan, false));
    return EXIT_SUCCESS;
}

static const char *applied_text(Arena *arena, const Maintenance *maintenance)
{
    return janitor_text(arena, maintenance->janitor_plan, true);
}

static int apply(Invocation *call, Maintenance *maintenance)
{
    maintenance->limits = limits_of(&call->options);
    return deploying_apply(call, maintenance, &janitor_operation, applied_text);
}

static int run(Invocation *call)
{
    JanitorLimits limits = limits_of(&call->options);
    if (limits.retention_days >= 0 && limits.rollback_deployments >= 0)
        return deploying_run(call, NEEDS_CONFIG, call->options.apply ? apply : preview);
    diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE, "%s cannot be negative",
               limits.retention_days < 0 ? "--retention-days" : "--minimum-rollback-deployments");
    return EXIT_FAILURE;
}

static const Option janitor_options[] = {
    {"--retention-days", OPTION_INTEGER, FIELD(retention_days), "N",
     .help = "keep what was published or staged this recently (default: 7)"},
    {"--minimum-rollback-deployments", OPTION_INTEGER, FIELD(rollback_deployments), "N",
     .help = "keep this many superseded ones, however old (default: 2)"},
    {"--apply", OPTION_SWITCH, FIELD(apply), .help = "drop the rest, without asking"},
    {0},
};

const Command janitor_command = {
    .name = "janitor",
    .summary = "Drop the deployments and kept tables that nothing needs any more",
    .details = "Without --apply it only shows what it would keep and drop, and why.",
    .options = {janitor_options, json_option, project_options, connection_options},
    .run = run,
};
