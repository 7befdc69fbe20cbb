#include "cli/options.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

const Option project_options[] = {
    {"--project-dir", OPTION_TEXT, FIELD(overrides.project_dir), "PATH",
     .help = "the project (default: the nearest one from here upward)"},
    {"--target", OPTION_TEXT, FIELD(overrides.target), "NAME",
     .help = "the target (default: the project's default_target)"},
    {"--vars", OPTION_OBJECT, FIELD(overrides.vars), "JSON",
     .help = "variables, as one JSON object"},
    {"--no-sql-analysis", OPTION_SWITCH, FIELD(no_sql_analysis),
     .help = "no effect: it turns off SQLTide's style rules, and stb has none"},
    {0},
};

const Option connection_options[] = {
    {"--host", OPTION_TEXT, FIELD(overrides.host), "HOST", .help = "the ClickHouse server"},
    {"--port", OPTION_INTEGER, FIELD(overrides.port), "PORT", .help = "its HTTP port"},
    {"--username", OPTION_TEXT, FIELD(overrides.username), "NAME", .help = "the ClickHouse user"},
    {"--password", OPTION_TEXT, FIELD(overrides.password), "TEXT",
     .help = "that user's password (safer: STREAMBUILD_CLICKHOUSE_PASSWORD)"},
    {"--database", OPTION_TEXT, FIELD(overrides.database), "NAME",
     .help = "the database (default: the target's)"},
    {0},
};

typedef struct {
    Invocation *call;
    const Command *command;
    char **next, **end;
} OptionParser;

/* Options have no white space, so SQL that starts with a comment is not one. */
static bool looks_like_option(const char *word)
{
    bool is_negative_number = word[0] == '-' && word[1] >= '0' && word[1] <= '9';
    return word[0] == '-' && word[1] && !is_negative_number &&
           strcspn(word, " \t\n") >= strcspn(word, "=");
}

static bool refuse(const OptionParser *parser, Diag *diag)
{
    if (!diag->hint)
        diag_hint(diag, "see 'stb %s --help'", parser->command->name);
    return false;
}

const Option *options_find(const Command *command, const char *name)
{
    for (const Option *const *table = command->options; *table; table++) {
        for (const Option *option = *table; option->name; option++) {
            if (text_equal(option->name, name) || text_equal(option->short_name, name))
                return option;
        }
    }
    return NULL;
}

static const Option *find_option(const OptionParser *parser, const char *name)
{
    const Option *found = options_find(parser->command, name);
    if (found)
        return found;
    Strings known = {0};
    for (const Option *const *table = parser->command->options; *table; table++) {
        for (const Option *option = *table; option->name; option++)
            PUSH(parser->call->arena, known, option->name);
    }
    Diag *diag = diag_error(parser->call->diags, NULL, NOWHERE, "'stb %s' has no option '%s'",
                            parser->command->name, name);
    if ((text_equal(name, "-y") || text_equal(name, "--yes")) &&
        strings_contain(&known, "--auto-approve"))
        diag_hint(diag, "did you mean '--auto-approve'?");
    else
        diag_suggest(diag, name, &known);
    refuse(parser, diag);
    return NULL;
}

/* What is wrong with the value, or NULL. It never repeats the value, which may be a secret. */
static const char *check_value(Arena *arena, const Option *option, const char *value)
{
    int64_t number;
    if (option->kind == OPTION_INTEGER && !text_to_integer(value, &number))
        return "takes a whole number";
    if (option->kind == OPTION_WORDS && !*text_trim(arena, value))
        return "needs a value";
    if (option->kind != OPTION_OBJECT)
        return NULL;
    json_error_t error;
    json_t *json = json_loads(value, JSON_DECODE_ANY, &error);
    const char *problem =
        !json ? text_format(arena, "is not valid JSON (at character %d)", error.column)
        : !json_is_object(json) ? "takes one JSON object, such as '{\"region\": \"eu\"}'"
                                : NULL;
    json_decref(json);
    return problem;
}

static void add_words(Arena *arena, Strings *list, const char *value)
{
    Strings words = text_split(arena, value, " \t\r\n");
    EACH(i, words)
        PUSH(arena, *list, words.items[i]);
}

static bool value_follows(const OptionParser *parser)
{
    return parser->next < parser->end && !looks_like_option(*parser->next);
}

static void store(OptionParser *parser, const Option *option, const char *value)
{
    Arena *arena = parser->call->arena;
    void *field = (char *)&parser->call->options + option->field;
    if (option->kind == OPTION_SWITCH) {
        *(bool *)field = true;
    } else if (option->kind == OPTION_REPEAT) {
        PUSH(arena, *(Strings *)field, value);
    } else if (option->kind == OPTION_WORDS) {
        add_words(arena, field, value);
        while (value_follows(parser))
            add_words(arena, field, *parser->next++);
    } else {
        *(const char **)field = value;
    }
}

static bool parse_option(OptionParser *parser, const char *word)
{
    Arena *arena = parser->call->arena;
    size_t name_length = strcspn(word, "=");
    const Option *option = find_option(parser, text_copy_bytes(arena, word, name_length));
    if (!option)
        return false;

    const char *value = word[name_length] ? word + name_length + 1 : NULL;
    const char *problem = NULL;
    if (option->kind == OPTION_SWITCH) {
        problem = value ? "takes no value" : NULL;
    } else {
        if (!value && value_follows(parser))
            value = *parser->next++;
        problem = value ? check_value(arena, option, value) : "needs a value";
    }
    if (problem)
        return refuse(
            parser, diag_error(parser->call->diags, NULL, NOWHERE, "%s %s", option->name, problem));
    store(parser, option, value);
    return true;
}

static bool check_argument_count(const OptionParser *parser)
{
    const Command *command = parser->command;
    size_t count = parser->call->options.arguments.count;
    if (count >= command->min_arguments && count <= command->max_arguments)
        return true;
    Diags *diags = parser->call->diags;
    if (count < command->min_arguments)
        return refuse(parser, diag_error(diags, NULL, NOWHERE, "'stb %s' needs %s", command->name,
                                         command->argument_names));
    Diag *diag = diag_error(diags, NULL, NOWHERE, "'stb %s' takes %s, but got %zu", command->name,
                            command->max_arguments ? "one argument" : "no arguments", count);
    if (command->max_arguments)
        diag_hint(
            diag,
            "put quotes around an argument that has spaces, or a * that the shell would expand");
    else if (options_find(command, "--select"))
        diag_hint(diag, "name models and pipelines after --select");
    return refuse(parser, diag);
}

bool options_parse(Invocation *call, const Command *command, int count, char **words)
{
    OptionParser parser = {call, command, words, words + count};
    bool only_arguments = false;
    while (parser.next < parser.end) {
        const char *word = *parser.next++;
        if (!only_arguments && text_equal(word, "--"))
            only_arguments = true;
        else if (only_arguments || !looks_like_option(word))
            PUSH(call->arena, call->options.arguments, word);
        else if (!parse_option(&parser, word))
            return false;
    }
    return check_argument_count(&parser);
}

static void print_option(Arena *arena, const Option *option)
{
    Buf usage = {.arena = arena};
    if (option->short_name)
        buf_printf(&usage, "%s, ", option->short_name);
    buf_add(&usage, option->name);
    if (option->value_name)
        buf_printf(&usage, " %s", option->value_name);
    enum { COLUMN = 28 };
    if (usage.length >= COLUMN)
        printf("  %s\n  %*s%s\n", buf_text(&usage), COLUMN, "", option->help);
    else
        printf("  %-*s%s\n", COLUMN, buf_text(&usage), option->help);
}

void options_print_help(Arena *arena, const Command *command)
{
    printf("%s.\n\nUsage: stb %s", command->summary, command->name);
    if (command->options[0])
        printf(" [OPTIONS]");
    if (command->argument_names)
        printf(" %s", command->argument_names);
    printf("\n");
    if (command->details)
        printf("\n%s\n", command->details);
    if (command->options[0])
        printf("\nOptions:\n");
    for (const Option *const *table = command->options; *table; table++) {
        for (const Option *option = *table; option->name; option++)
            print_option(arena, option);
    }
}
