#include "cli/commands.h"

static int run(Invocation *call)
{
    diag_error(call->diags, NULL, NOWHERE, "this command is not available yet");
    return EXIT_USAGE;
}

const Command convert_command = {.name = "convert", .run = run};
