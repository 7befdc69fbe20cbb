#include "base/clock.h"
#include "cli/building.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "cli/supervised.h"
#include "operation/renames.h"
#include "plan/codes.h"

#include <stdlib.h>

static bool check_output_options(Invocation *call)
{
    const Options *options = &call->options;
    if (supervised_check_output(call) && (options->json || options->events) &&
        !options->auto_approve)
        diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE,
                   "%s needs --auto-approve, since it shows no plan to approve",
                   options->json ? "--json" : "--events");
    if (options->approved && options->prune)
        diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE,
                   "--approved and --prune exclude each other, since no digest covers a prune");
    return call->diags->errors == 0;
}

static int run(Invocation *call)
{
    int64_t started_ms = clock_ms();
    const Manifest *manifest = check_output_options(call) ? load_manifest(call) : NULL;
    int64_t compile_ms = clock_ms() - started_ms;
    PlanRequest request;
    if (!manifest || !building_request(call, manifest, &request))
        return EXIT_FAILURE;
    Client *client = connect_to_target(call, manifest->config);
    manifest = client ? renames_prepare(client, call->diags, manifest) : NULL;
    int code = manifest ? building_run(call, manifest, client, &request, compile_ms) : EXIT_FAILURE;
    client_close(client);
    return code;
}

static const Option build_options[] = {
    {"--auto-approve", OPTION_SWITCH, FIELD(auto_approve), .help = "do not ask first"},
    {"--confirm", OPTION_REPEAT, FIELD(confirm), "VALUE",
     .help = "the confirmation of a protected pipeline; repeatable"},
    {0},
};

const Command build_command = {
    .name = "build",
    .summary = "Rebuild models from retained history",
    .details =
        "It shows the plan and asks first. Without a selection it rebuilds every direct "
        "model, and\n"
        "stages every virtual model that differs from what is published. With --prune and no\n"
        "selection, it rebuilds only the direct models that changed.",
    .options = {plan_options, build_options, supervised_options, project_options,
                connection_options},
    .run = run,
};
