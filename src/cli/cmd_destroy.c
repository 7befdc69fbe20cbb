#include "cli/commands.h"

static int run(Invocation *call)
{
    diag_error(call->diags, NULL, NOWHERE, "this command is not available yet");
    return EXIT_USAGE;
}

const Command destroy_command = {.name = "destroy", .run = run};

const Command reset_target_command = {.name = "reset-target", .run = run};
