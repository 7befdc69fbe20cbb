/* The commands behind the man page and the shells' completions. Only the last is for people. */
#include "base/assets.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/manual.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int print_manual(Invocation *call)
{
    Buf frame = {.arena = call->arena};
    descriptor_read(&frame, STDIN_FILENO);
    manual_print(call->arena, &all_commands, buf_text(&frame));
    return EXIT_SUCCESS;
}

const Command manual_command = {.name = "_manual", .run = print_manual};

static int print_completions(Invocation *call)
{
    completions_print(call->arena, &all_commands, &call->options.arguments);
    return EXIT_SUCCESS;
}

const Command complete_command = {
    .name = "_complete",
    .argument_names = "WORD...",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .run = print_completions,
};

static int print_script(Invocation *call)
{
    const char *shell = call->options.arguments.items[0];
    Strings shells = text_split(call->arena, completion_command.argument_names, "|");
    if (!strings_contain(&shells, shell)) {
        diag_hint(diag_error(call->diags, NULL, NOWHERE, "there is no completion for '%s'", shell),
                  "there is for %s", text_name_list(call->arena, &shells));
        return EXIT_USAGE;
    }
    fputs(asset_text(text_format(call->arena, "src/cli/shells/stb.%s", shell)), stdout);
    return EXIT_SUCCESS;
}

const Command completion_command = {
    .name = "completion",
    .summary = "Print the script that lets a shell complete these commands",
    .details = "The .deb and 'make install' already install it. Otherwise, for bash, run:\n"
               "source <(stb completion bash)",
    .argument_names = "bash|zsh|fish",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = print_script,
};
