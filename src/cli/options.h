/* options.h: the command line. One table row feeds parsing, help and "did you mean". */
#pragma once

#include "base/diag.h"
#include "project/config.h"

/* Every option of every command. What was not given is zero. */
typedef struct {
    Overrides overrides;
    Strings arguments;
    Strings select;
    Strings confirm;
    const char *target_dir;
    const char *start_time;
    const char *deployment_id;
    const char *rebuild, *keep_before;
    const char *table;
    const char *template_name;
    const char *retention_days, *rollback_deployments;
    const char *format;
    const char *seconds;
    const char *junit;
    const char *from, *timestamp_column, *key_column, *topic;
    const char *ui_host, *ui_port, *auth_mode;
    bool ui;
    bool json;
    bool events;
    bool embedded;
    bool force;
    bool due;
    bool verbose;
    bool auto_approve;
    bool changed;
    bool include_missing_upstream;
    bool full_refresh;
    bool no_replay, allow_history_loss;
    bool latest, previous;
    bool data;
    bool apply;
    const char *history_days, *dead_letter_days;
    bool abandon_swap;
    bool prune, include_orphans;
    bool no_sql_analysis;
    bool watch;
    const char *metrics_listen;
    bool detailed_exitcode, fail_on_warning, compare;
    const char *ci;
    const char *limit;
    const char *approved;
} Options;

typedef enum {
    OPTION_SWITCH,  /* bool */
    OPTION_TEXT,    /* const char * */
    OPTION_INTEGER, /* const char *, checked to be a whole number */
    OPTION_OBJECT,  /* const char *, checked to be a JSON object */
    OPTION_REPEAT,  /* Strings: one value each time that it is given */
    OPTION_WORDS,   /* Strings: all the values that follow, split on white space */
} OptionKind;

/* A table of options ends with a zeroed row. */
typedef struct {
    const char *name; /* with its dashes */
    OptionKind kind;
    size_t field;
    const char *value_name;
    const char *help;
    const char *short_name;
} Option;

#define FIELD(name) offsetof(Options, name)

extern const Option project_options[], connection_options[];

/* What a command runs with. Findings left in `diags` are printed when it returns. */
typedef struct {
    Arena *arena;
    Diags *diags;
    Options options;
} Invocation;

/* The second is for a command that worked, and found problems or pending work. */
enum { EXIT_USAGE = 2, EXIT_ATTENTION = 3 };

typedef struct {
    const char *name;    /* one word, or a group and a word: "engine start" */
    const char *summary; /* NULL keeps a command of our own helper processes out of the help */
    const char *details; /* optional paragraph for its help */
    const char *argument_names;
    size_t min_arguments, max_arguments;
    const Option *options[6]; /* ends in NULL */
    int (*run)(Invocation *call);
} Command;

/* Fills `call->options` from the words after the command's name. Reports and returns false if
 * they make no sense. */
bool options_parse(Invocation *call, const Command *command, int count, char **words);

/* By its long or short name; NULL if the command has no such option. */
const Option *options_find(const Command *command, const char *name);

void options_print_help(Arena *arena, const Command *command);
