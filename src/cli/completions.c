/* What a shell may offer. The scripts in shells/ only pass the words on. */
#include "base/text.h"
#include "cli/manual.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *word, const char *meaning, const char *typed)
{
    if (text_starts_with(word, typed))
        printf("%s\t%s\n", word, meaning);
}

/* `name` is that of a value or of a command's arguments, as the help shows it. */
static void offer_paths_for(const char *name)
{
    if (name && (strstr(name, "PATH") || strstr(name, "FILE") || strstr(name, "DIR")))
        puts(":files");
}

static void offer_options(const Command *command, const char *typed)
{
    for (const Option *const *table = command->options; *table; table++) {
        for (const Option *option = *table; option->name; option++)
            offer(option->name, option->help, typed);
    }
    offer("--help", "show the options", typed);
}

/* Of "bash|zsh|fish". */
static void offer_choices(Arena *arena, const char *choices, const char *typed)
{
    Strings words = text_split(arena, choices, "|");
    EACH(i, words)
        offer(words.items[i], "", typed);
}

static void complete_within(Arena *arena, const Command *command, const char *previous,
                            const char *typed)
{
    const Option *option = options_find(command, previous);
    if (option && option->value_name)
        offer_paths_for(option->value_name);
    else if (typed[0] == '-' || !command->argument_names)
        offer_options(command, typed);
    else if (strchr(command->argument_names, '|') && command->min_arguments > 0)
        offer_choices(arena, command->argument_names, typed);
    else
        offer_paths_for(command->argument_names);
}

/* `line` is the words before the typed one, each followed by a space. */
static void complete_name(Arena *arena, const Commands *commands, const char *line,
                          const char *typed)
{
    Strings offered = {0};
    EACH(i, *commands) {
        const Command *command = commands->items[i];
        if (!command->summary || !text_starts_with(command->name, line))
            continue;
        const char *rest = command->name + strlen(line);
        const char *word = text_copy_bytes(arena, rest, strcspn(rest, " "));
        if (!strings_contain(&offered, word))
            offer(word, strchr(rest, ' ') ? "A group of commands" : command->summary, typed);
        PUSH(arena, offered, word);
    }
    if (!*line && typed[0] == '-') {
        offer("--help", "list the commands", typed);
        offer("--version", "print the version", typed);
    }
}

void completions_print(Arena *arena, const Commands *commands, const Strings *words)
{
    const char *typed = words->items[words->count - 1];
    Buf line = {.arena = arena};
    for (size_t i = 0; i + 1 < words->count; i++)
        buf_printf(&line, "%s ", words->items[i]);
    EACH(i, *commands) {
        const Command *command = commands->items[i];
        if (command->summary &&
            text_starts_with(buf_text(&line), text_format(arena, "%s ", command->name))) {
            complete_within(arena, command, words->items[words->count - 2], typed);
            return;
        }
    }
    complete_name(arena, commands, buf_text(&line), typed);
}
