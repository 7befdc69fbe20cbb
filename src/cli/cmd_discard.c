#include "base/json.h"
#include "base/text.h"
#include "cli/deploying.h"
#include "plan/deployments/janitor.h"

static int discard(Invocation *call, Operation *operation)
{
    const JanitorPlan *janitor_plan =
        operation_begin(operation, "deployment discard")
            ? plan_discard(operation->inventory, call->diags, deploying_id(call))
            : NULL;
    if (!janitor_plan || !janitor_plan_is_safe(operation->inventory, janitor_plan, call->diags))
        return deploying_end(call, operation, NULL, NULL);
    const char *id = operation->run_log.deployment_id = janitor_plan->discarded->id;
    if (!operation_execute(operation, &janitor_plan->workflow))
        return deploying_end(call, operation, NULL, NULL);
    return deploying_end(
        call, operation,
        json_pack("{s:s, s:o}", "deployment_id", id, "deleted_object_names",
                  json_strings(&janitor_plan->dropped)),
        text_format(call->arena, "Discarded deployment %s (%s).\n", id,
                    text_counted(call->arena, janitor_plan->dropped.count, "relation")));
}

static int run(Invocation *call)
{
    return deploying_check_id(call, "--latest", call->options.latest)
               ? deploying_run(call, false, discard)
               : EXIT_USAGE;
}

const Command deployment_discard_command = {
    .name = "deployment discard",
    .summary = "Drop a deployment that was never published",
    .details = "It does not ask. What is published stays as it is.",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {latest_option, json_option, project_options, connection_options},
    .run = run,
};
