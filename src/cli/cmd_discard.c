#include "base/text.h"
#include "cli/deploying.h"
#include "cli/supervised.h"

static const char *discarded_text(Arena *arena, const Maintenance *maintenance)
{
    return text_format(arena, "Discarded deployment %s (%s).\n",
                       maintenance->janitor_plan->discarded->id,
                       text_counted(arena, maintenance->janitor_plan->dropped.count, "relation"));
}

static int discard(Invocation *call, Maintenance *maintenance)
{
    return deploying_apply(call, maintenance, &discard_operation, discarded_text);
}

static int run(Invocation *call)
{
    return deploying_check_id(call, "--latest", call->options.latest)
               ? deploying_run(call, NEEDS_VIRTUAL_PIPELINE, discard)
               : EXIT_USAGE;
}

const Command deployment_discard_command = {
    .name = "deployment discard",
    .summary = "Drop a deployment that was never published",
    .details = "It does not ask. What is published stays as it is.",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {latest_option, json_option, supervised_options, project_options,
                connection_options},
    .run = run,
};
