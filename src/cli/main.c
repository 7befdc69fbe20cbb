/* Finds the command, parses its options and runs it. */
#include "base/text.h"
#include "cli/commands.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order of the help. */
// clang-format off
static const Command *const commands[] = {
    &demo_command,
    &init_command,
    &import_command,
    &adopt_command,
    &compile_command,
    &check_command,
    &test_command,
    &plan_command,
    &build_command,
    &audit_command,
    &status_command,
    &dev_command,
    &query_command,
    &discover_command,
    &source_schema_command,
    &source_apply_command,
    &backfill_command,
    &dead_letters_list_command,
    &dead_letters_retry_command,
    &dead_letters_purge_command,
    &deployment_list_command,
    &deployment_show_command,
    &deployment_diff_command,
    &deployment_audit_command,
    &deployment_promote_command,
    &deployment_rollback_command,
    &deployment_discard_command,
    &deployment_detach_command,
    &janitor_command,
    &doctor_command,
    &repair_active_view_command,
    &reconcile_command,
    &convert_command,
    &rename_project_command,
    &destroy_command,
    &reset_target_command,
    &unlock_command,
    &engine_install_command,
    &engine_start_command,
    &engine_stop_command,
    &engine_status_command,
    &completion_command,
    &engine_process_command,
    &guardian_process_command,
    &manual_command,
    &complete_command,
};
// clang-format on

const Commands all_commands = {commands, COUNT(commands)};

/* Lists the commands whose names start with `prefix`. */
static void print_commands(FILE *stream, const char *prefix)
{
    fprintf(stream, "Usage: stb %sCOMMAND [OPTIONS]\n\nCommands:\n", prefix);
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (commands[i]->summary && text_starts_with(commands[i]->name, prefix))
            fprintf(stream, "  %-21s%s\n", commands[i]->name + strlen(prefix),
                    commands[i]->summary);
    }
    fprintf(stream, "\nSee 'stb %sCOMMAND --help' for a command's options.\n", prefix);
}

static const Command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (text_equal(commands[i]->name, name))
            return commands[i];
    }
    return NULL;
}

/* The command in a group that ends in `word`, or ours for what other tools call so; or NULL. */
static const char *find_meant(Arena *arena, const char *word)
{
    static const Setting habits[] = {
        {"run", "build"}, {"apply", "build"}, {"ls", "discover"}, {"version", "--version"}};
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (text_ends_with(commands[i]->name, text_format(arena, " %s", word)))
            return commands[i]->name;
    }
    for (size_t i = 0; i < COUNT(habits); i++) {
        if (text_equal(habits[i].name, word))
            return habits[i].value;
    }
    return NULL;
}

/* The words that may follow `prefix`, which is empty or a group's name and a space. */
static Strings next_words(Arena *arena, const char *prefix)
{
    Strings words = {0};
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (commands[i]->summary && text_starts_with(commands[i]->name, prefix)) {
            const char *rest = commands[i]->name + strlen(prefix);
            strings_add_once(arena, &words, text_copy_bytes(arena, rest, strcspn(rest, " ")));
        }
    }
    return words;
}

static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static int run_command(Invocation *call, const Command *command, int count, char **words)
{
    for (int i = 0; i < count && command->summary && !text_equal(words[i], "--"); i++) {
        if (is_help(words[i])) {
            options_print_help(call->arena, command);
            return EXIT_SUCCESS;
        }
    }
    return options_parse(call, command, count, words) ? command->run(call) : EXIT_USAGE;
}

static int dispatch(Invocation *call, const char *prefix, int count, char **words)
{
    if (count > 1 && text_equal(words[0], "help")) {
        memmove(words, words + 1, (size_t)(count - 1) * sizeof *words);
        words[count - 1] = "--help";
    }
    if (count == 0 || is_help(words[0]) || text_equal(words[0], "help")) {
        print_commands(count ? stdout : stderr, prefix);
        return count ? EXIT_SUCCESS : EXIT_USAGE;
    }
    const char *name = text_format(call->arena, "%s%s", prefix, words[0]);
    const Command *command = find_command(name);
    if (command)
        return run_command(call, command, count - 1, words + 1);

    Strings known = next_words(call->arena, prefix);
    if (strings_contain(&known, words[0]))
        return dispatch(call, text_format(call->arena, "%s ", name), count - 1, words + 1);

    /* What follows an '=' may be a secret. */
    Diag *diag = diag_error(call->diags, NULL, NOWHERE, "there is no command '%.*s'",
                            (int)strcspn(name, "="), name);
    const char *meant = find_meant(call->arena, words[0]);
    if (meant)
        diag_hint(diag, "did you mean 'stb %s'?", meant);
    else if (!diag_suggest(diag, words[0], &known))
        diag_hint(diag, "see 'stb %s--help'", prefix);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "--version")) {
        puts("stb " STB_VERSION);
        return EXIT_SUCCESS;
    }
    /* A reader that goes away must not end a build half-way; writes to it just fail. */
    signal(SIGPIPE, SIG_IGN);

    Arena arena = {0};
    Diags diags = {.arena = &arena};
    Invocation call = {.arena = &arena, .diags = &diags};
    int code = dispatch(&call, "", argc - 1, argv + 1);
    diags_flush(&diags);
    arena_free(&arena);
    return code;
}
