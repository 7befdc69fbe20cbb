/* The commands under which stb starts itself as a helper process. They are not for people. */
#include "cli/options.h"
#include "engine/serve.h"
#include "execute/guardian.h"

static int run_engine(Invocation *call)
{
    return serve(call->options.arguments.items);
}

const Command engine_process_command = {
    .name = SERVE_COMMAND,
    .argument_names = "FOLDER LIBRARY PORT LIFETIME",
    .min_arguments = SERVE_ARGUMENTS,
    .max_arguments = SERVE_ARGUMENTS,
    .run = run_engine,
};

static int run_guardian(Invocation *call)
{
    return guardian_watch(call->arena);
}

const Command guardian_process_command = {.name = GUARDIAN_COMMAND, .run = run_guardian};
