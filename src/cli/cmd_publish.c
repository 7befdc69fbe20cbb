/* The commands that point stable views elsewhere. */
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/deploying.h"
#include "cli/gates.h"
#include "plan/codes.h"
#include "plan/deployments/promote.h"
#include "plan/deployments/rollback.h"
#include "report/deployment_json.h"
#include "report/deployment_text.h"

#include <stdio.h>
#include <stdlib.h>

static bool execute(Operation *operation, const Rebinding *rebinding)
{
    operation->run_log.deployment_id = rebinding->deployment_id;
    return operation_execute(operation, &rebinding->workflow);
}

static int promote(Invocation *call, Operation *operation)
{
    const Rebinding *rebinding =
        operation_begin(operation, "deployment promote")
            ? plan_promotion(operation->inventory, call->diags, deploying_id(call))
            : NULL;
    if (!rebinding || !execute(operation, rebinding))
        return deploying_end(call, operation, NULL, NULL);
    return deploying_end(call, operation, rebinding_json(operation->inventory, rebinding),
                         text_format(call->arena, "%s\nPromoted deployment %s.\n",
                                     rebinding_text(operation->inventory, rebinding),
                                     rebinding->deployment_id));
}

static bool approve_rollback(Invocation *call, const Operation *operation,
                             const Rebinding *rebinding)
{
    if (!call->options.json)
        printf("Roll back from deployment %s to %s\n\n%s",
               term_printable(call->arena, rebinding->previous_id), rebinding->deployment_id,
               rebinding_text(operation->inventory, rebinding));
    return gates_ask(
        call, "Switch these views? The older tables have kept ingesting, so they are current.",
        "rollback");
}

static int rollback(Invocation *call, Operation *operation)
{
    const Rebinding *rebinding =
        operation_begin(operation, "deployment rollback")
            ? plan_rollback(operation->inventory, call->diags, deploying_id(call))
            : NULL;
    if (!rebinding || !approve_rollback(call, operation, rebinding) ||
        !execute(operation, rebinding))
        return deploying_end(call, operation, NULL, NULL);
    return deploying_end(call, operation, rebinding_json(operation->inventory, rebinding),
                         text_format(call->arena,
                                     "\nRolled back to deployment %s.\nThe project's files are "
                                     "untouched, so the next build stages what differs again.\n",
                                     rebinding->deployment_id));
}

static int repair(Invocation *call, Operation *operation)
{
    const Rebinding *rebinding = operation_begin(operation, "repair active-view")
                                     ? plan_repair(operation->inventory, call->diags,
                                                   call->options.table, call->options.deployment_id)
                                     : NULL;
    if (!rebinding || !execute(operation, rebinding))
        return deploying_end(call, operation, NULL, NULL);
    const Binding *view = &rebinding->views.items[0];
    return deploying_end(call, operation,
                         json_pack("{s:o, s:o}", "table_name", json_text(view->name),
                                   "target_table_name", json_text(view->physical)),
                         NULL);
}

static int run_promote(Invocation *call)
{
    return deploying_check_id(call, "--latest", call->options.latest)
               ? deploying_run(call, false, promote)
               : EXIT_USAGE;
}

static int run_rollback(Invocation *call)
{
    if (!deploying_check_id(call, "--previous", call->options.previous))
        return EXIT_USAGE;
    if (!call->options.json || call->options.auto_approve)
        return deploying_run(call, false, rollback);
    diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE,
               "--json needs --auto-approve, since it shows nothing to approve");
    return EXIT_FAILURE;
}

static int run_repair(Invocation *call)
{
    if (call->options.table && call->options.deployment_id)
        return deploying_run(call, false, repair);
    diag_hint(diag_error(call->diags, NULL, NOWHERE,
                         "'stb repair active-view' needs --table and --deployment-id"),
              "'stb doctor' lists each name with the deployments that have it");
    return EXIT_USAGE;
}

const Command deployment_promote_command = {
    .name = "deployment promote",
    .summary = "Publish a staged deployment",
    .details = "It points the stable views at the deployment's relations, without asking.",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {latest_option, json_option, project_options, connection_options},
    .run = run_promote,
};

static const Option rollback_options[] = {
    {"--previous", OPTION_SWITCH, FIELD(previous),
     .help = "what was published before, in place of an id"},
    {"--auto-approve", OPTION_SWITCH, FIELD(auto_approve),
     .help = "answer the yes/no question with yes"},
    {0},
};

const Command deployment_rollback_command = {
    .name = "deployment rollback",
    .summary = "Restore the stable views of an earlier publication",
    .argument_names = "[ID]",
    .max_arguments = 1,
    .options = {rollback_options, json_option, project_options, connection_options},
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
    .details =
        "It checks only that the table exists and is the project's, and records no publication.",
    .options = {repair_options, project_options, connection_options},
    .run = run_repair,
};
