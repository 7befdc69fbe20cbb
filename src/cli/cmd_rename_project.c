#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "operation/rename_project.h"
#include "project/name_edit.h"
#include "report/project_rename_report.h"

#include <stdio.h>
#include <stdlib.h>

/* The file is edited last, so that a rerun finds the old name until all is done. */
static int rename_in_order(Invocation *call, ProjectRenameRun *renaming, const NameEdit *edit)
{
    if (!call->options.apply)
        return project_rename_preview(renaming) ? EXIT_SUCCESS : EXIT_FAILURE;
    int code = project_rename_run(renaming);
    if (code != EXIT_SUCCESS || !edit)
        return code;
    return name_edit_apply(call->diags, renaming->manifest->config, edit) ? code : EXIT_FAILURE;
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    if (!manifest)
        return EXIT_FAILURE;
    const Config *config = manifest->config;
    const char *from = call->options.from;
    RenameRequest request = {from ? from : config->name, call->options.arguments.items[0],
                             .is_further_target = from != NULL};
    const NameEdit *edit = NULL;
    if (!project_rename_check(call->diags, config, &request) ||
        (!from && !(edit = name_edit_prepare(call->diags, config, request.new_name))))
        return EXIT_FAILURE;
    ProjectRenameRun renaming = {
        {connect_to_target(call, config), .diags = call->diags}, manifest, .request = request};
    int code = renaming.operation.client ? rename_in_order(call, &renaming, edit) : EXIT_FAILURE;
    diags_flush(call->diags);
    if (code == EXIT_SUCCESS)
        fputs(project_rename_text(call->arena, renaming.rename, config, edit, call->options.apply),
              stdout);
    client_close(renaming.operation.client);
    return code;
}

static const Option rename_options[] = {
    {"--apply", OPTION_SWITCH, FIELD(apply), .help = "do it, without asking"},
    {"--from", OPTION_TEXT, FIELD(from), "OLD",
     .help = "the old name, to update another target after the project was renamed"},
    {0},
};

const Command rename_project_command = {
    .name = "rename-project",
    .summary = "Give the project another name, and keep its tables and consumer groups",
    .details = "Without --apply it only shows what it would do.",
    .argument_names = "NEW",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = {rename_options, project_options, connection_options},
    .run = run,
};
