#include "base/text.h"
#include "cli/build_view.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/gates.h"
#include "cli/load.h"
#include "operation/destroy.h"
#include "plan/removal/codes.h"
#include "report/removal_report.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool review(void *context, const Destruction *destruction)
{
    Invocation *call = context;
    diags_flush(call->diags);
    fputs(destruction_text(destruction), stdout);
    fflush(stdout);
    if (!removal_has_work(destruction->removal))
        return true;
    EACH(i, destruction->pipelines) {
        const Pipeline *pipeline = manifest_pipeline(destruction->removal->doomed.manifest,
                                                     destruction->pipelines.items[i]);
        if (pipeline)
            gates_warn_of_protection(call, pipeline);
    }
    diags_flush(call->diags);
    bool passes = gates_insist(call, "Accept this plan?", "plan");
    for (size_t i = 0; passes && i < destruction->challenges.count; i++)
        passes = gates_challenge(call, destruction->challenges.items[i]);
    return passes;
}

static bool check_usage(Invocation *call, const char *command, const DestructionRequest *request)
{
    if (!call->options.overrides.target)
        diag_hint(diag_error(call->diags, NULL, NOWHERE, "'stb %s' needs --target", command),
                  "it never takes the default target");
    if (!request->resets_target && request->select.count == 0)
        diag_hint(diag_error(call->diags, NULL, NOWHERE, "'stb destroy' needs --select"),
                  "write --select pipeline:NAME; 'stb reset-target' drops everything");
    return call->diags->errors == 0;
}

static int run(Invocation *call, const char *command, DestructionRequest request)
{
    if (!check_usage(call, command, &request))
        return EXIT_USAGE;
    if (!isatty(STDIN_FILENO)) {
        Diag *diag = diag_error(call->diags, CODE_NEEDS_A_PERSON, NOWHERE,
                                "'stb %s' takes its answers only from a terminal", command);
        diag_note(diag, NOWHERE, "nothing was changed");
        diag_hint(diag, "a script can remove pipelines from the project and run 'stb build --prune "
                        "--auto-approve'");
        return EXIT_FAILURE;
    }
    const Manifest *manifest = load_manifest(call);
    Client *client = manifest ? connect_to_target(call, manifest->config) : NULL;
    if (!client)
        return EXIT_FAILURE;
    BuildView view = {.is_quiet = true};
    Destroy destroy = {{client, call->diags, .observer = build_view_observer(&view, call->arena)},
                       manifest,
                       request,
                       review,
                       .context = call};
    int code = destroy_run(&destroy);
    build_view_clear_bar(&view);
    if (operation_succeeded(&destroy.operation))
        fputs(destruction_result_text(destroy.destruction), stdout);
    client_close(client);
    return code;
}

static int run_destroy(Invocation *call)
{
    return run(call, "destroy",
               (DestructionRequest){.select = call->options.select,
                                    .includes_orphans = call->options.include_orphans});
}

static int run_reset(Invocation *call)
{
    return run(call, "reset-target", (DestructionRequest){.resets_target = true});
}

static const Option destroy_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "pipeline:NAME...", "the pipelines to destroy", "-s"},
    {"--include-orphans", OPTION_SWITCH, FIELD(include_orphans),
     .help = "also drop what those pipelines built and no longer declare"},
    {0},
};

#define CEREMONY                                                                                   \
    "It needs --target and a terminal. It shows its plan, and asks you to accept it\n"             \
    "and to type some names as confirmation. No option skips that."

const Command destroy_command = {
    .name = "destroy",
    .summary = "Drop pipelines with their rows, and keep the sources",
    .details = CEREMONY,
    .options = {destroy_options, project_options, connection_options},
    .run = run_destroy,
};

const Command reset_target_command = {
    .name = "reset-target",
    .summary = "Drop all that the project has built in a target, including sources",
    .details = CEREMONY,
    .options = {project_options, connection_options},
    .run = run_reset,
};
