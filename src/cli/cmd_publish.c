/* The commands that point stable views elsewhere. */
#include "base/term.h"
#include "base/text.h"
#include "cli/deploying.h"
#include "cli/gates.h"
#include "cli/supervised.h"
#include "plan/codes.h"
#include "report/deployment_text.h"

#include <stdio.h>
#include <stdlib.h>

static const char *promoted_text(Arena *arena, const Maintenance *maintenance)
{
    return text_format(arena, "%s\nPromoted deployment %s.\n",
                       rebinding_text(maintenance->inventory, maintenance->rebinding),
                       maintenance->rebinding->deployment_id);
}

static int promote(Invocation *call, Maintenance *maintenance)
{
    return deploying_apply(call, maintenance, &promotion_operation, promoted_text);
}

static bool approve_rollback(void *context, const Maintenance *maintenance)
{
    Invocation *call = context;
    const Rebinding *rebinding = maintenance->rebinding;
    if (!call->options.json && !call->options.events)
        printf("Roll back from deployment %s to %s\n\n%s",
               term_printable(call->arena, rebinding->previous_id), rebinding->deployment_id,
               rebinding_text(maintenance->inventory, rebinding));
    return gates_ask(
        call, "Switch these views? The older tables have kept ingesting, so they are current.",
        "rollback");
}

static const char *rolled_back_text(Arena *arena, const Maintenance *maintenance)
{
    return text_format(arena,
                       "\nRolled back to deployment %s.\nThe project's files are "
                       "untouched, so the next build stages what differs again.\n",
                       maintenance->rebinding->deployment_id);
}

static int rollback(Invocation *call, Maintenance *maintenance)
{
    maintenance->approve = approve_rollback;
    return deploying_apply(call, maintenance, &rollback_operation, rolled_back_text);
}

static int repair(Invocation *call, Maintenance *maintenance)
{
    maintenance->stable_view = call->options.table;
    maintenance->deployment_id = call->options.deployment_id;
    return deploying_apply(call, maintenance, &repair_operation, NULL);
}

static int run_promote(Invocation *call)
{
    return deploying_check_id(call, "--latest", call->options.latest)
               ? deploying_run(call, NEEDS_VIRTUAL_PIPELINE, promote)
               : EXIT_USAGE;
}

static int run_rollback(Invocation *call)
{
    if (!deploying_check_id(call, "--previous", call->options.previous))
        return EXIT_USAGE;
    if (!(call->options.json || call->options.events) || call->options.auto_approve)
        return deploying_run(call, NEEDS_VIRTUAL_PIPELINE, rollback);
    diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE,
               "%s needs --auto-approve, since it shows nothing to approve",
               call->options.json ? "--json" : "--events");
    return EXIT_FAILURE;
}

static int run_repair(Invocation *call)
{
    if (call->options.table && call->options.deployment_id)
        return deploying_run(call, NEEDS_VIRTUAL_PIPELINE, repair);
    diag_hint(diag_error(call->diags, NULL, NOWHERE,
                         "'stb repair active-view' needs --table and --deployment-id"),
              "'stb doctor' lists each name with the deployments that have it");
    return EXIT_USAGE;
}

const Command deployment_promote_command = {
    .name = "deployment promote",
    .summary = "Publish a staged deployment",
    .details = "It points the views that readers query at the deployment's tables. It does not\n"
               "ask first.",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {latest_option, json_option, supervised_options, project_options,
                connection_options},
    .run = run_promote,
};

static const Option rollback_options[] = {
    {"--previous", OPTION_SWITCH, FIELD(previous),
     .help = "the version that was published before the current one"},
    {"--auto-approve", OPTION_SWITCH, FIELD(auto_approve), .help = "do not ask first"},
    {0},
};

const Command deployment_rollback_command = {
    .name = "deployment rollback",
    .summary = "Restore a version that was published earlier",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {rollback_options, json_option, supervised_options, project_options,
                connection_options},
    .run = run_rollback,
};

static const Option repair_options[] = {
    {"--table", OPTION_TEXT, FIELD(table), "NAME", .help = "the stable view, such as tbl__orders"},
    {"--deployment-id", OPTION_TEXT, FIELD(deployment_id), "ID",
     .help = "the deployment to point it at"},
    {0},
};

const Command repair_active_view_command = {
    .name = "repair active-view",
    .summary = "Point one stable view at one deployment's table",
    .details = "It checks only that the table exists and belongs to the project. It does not\n"
               "record the change as a promotion.",
    .options = {repair_options, project_options, connection_options},
    .run = run_repair,
};
