#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "cli/next_steps.h"
#include "import/codes.h"
#include "operation/import.h"
#include "project/formats.h"

#include <stdlib.h>

/* The root of the project in `folder`, or around the working folder for NULL; else NULL. */
static const char *project_at(Arena *arena, const char *folder)
{
    return config_find_root(&(Diags){.arena = arena}, folder);
}

/* The server that the options and the environment name, with ClickHouse's own defaults. */
static Config *config_of_options(Invocation *call)
{
    Arena *arena = call->arena;
    const Overrides *overrides = &call->options.overrides;
    Config *config = NEW(arena, Config);
    *config = (Config){.root = ".",
                       .target = overrides->target ? overrides->target : "prod",
                       .database = overrides->database,
                       .has_database = true,
                       .overrides = *overrides};
    config->layers[LAYER_PROJECT] =
        toml_parse(call->diags,
                   document_new(arena, "defaults",
                                "connection = {port = 8123, username = 'default', password = ''}"));
    Connection connection = {0};
    config_connection(config, &(Diags){.arena = arena}, &connection);
    bool has_host = connection.host || overrides->host;
    if (has_host && config->database && *text_trim(arena, config->database))
        return config;
    diag_hint(diag_error(call->diags, CODE_IMPORT_SERVER, NOWHERE, "'stb import' needs %s",
                         has_host ? "the name of a database" : "a server to read"),
              "as in: stb import my_project --host localhost --database analytics");
    return NULL;
}

static Config *copy_of(Arena *arena, const Config *config)
{
    Config *copy = NEW(arena, Config);
    *copy = config ? *config : *copy;
    return config ? copy : NULL;
}

/* The files are added to the project in the folder, if there is one. A new project reads the target
 * of the one that the command is run in, unless it is told of another server. */
static bool choose_project(Invocation *call, ImportRun *run)
{
    Overrides *overrides = &call->options.overrides;
    const Strings *arguments = &call->options.arguments;
    const char *named = arguments->count && *arguments->items[0] ? arguments->items[0] : NULL;
    const char *around = project_at(call->arena, overrides->project_dir);
    const char *inside = named ? project_at(call->arena, named) : around;
    run->folder = named ? named : overrides->project_dir ? overrides->project_dir : ".";
    if (inside) {
        /* A project that is only a project file so far does not compile without that. */
        folder_make(path_join(call->arena, inside, "pipelines"));
        overrides->project_dir = inside;
        run->existing = load_manifest(call);
        run->config = copy_of(call->arena, run->existing ? run->existing->config : NULL);
        run->folder =
            text_equal(path_resolve(call->arena, run->folder), inside) ? run->folder : inside;
        call->diags->list.count = run->existing ? 0 : call->diags->list.count;
        return run->config != NULL;
    }

    bool follows_target = named && (overrides->project_dir || (around && !overrides->host));
    run->config =
        follows_target ? copy_of(call->arena, load_config(call)) : config_of_options(call);
    if (run->config)
        run->config->name = import_name(call->arena, run->config->database, "warehouse");
    return run->config != NULL;
}

static void print_next_steps(Arena *arena, const ImportRun *run, const ImportReport *report)
{
    if (report->import.files.count == 0 && !report->is_new)
        return;
    next_steps_begin(arena, run->folder);
    EACH(i, report->import.variables) {
        if (!getenv(report->import.variables.items[i]))
            printf("  export %s=...\n", report->import.variables.items[i]);
    }
    printf("  stb check\n  %s\n",
           report->import.adoptable > 0 ? "stb adopt" : "stb plan --changed");
}

static int run(Invocation *call)
{
    ImportRun import = {.diags = call->diags};
    ImportReport report;
    import.client = choose_project(call, &import) ? connect_to_target(call, import.config) : NULL;
    bool is_done = import.client && import_run(&import, &report);
    if (is_done && report.is_new && *client_connection(import.client)->password)
        PUSH(call->arena, report.import.variables, PASSWORD_VARIABLE);
    if (import.client)
        client_close(import.client);
    if (call->options.json)
        return load_print_json(call, is_done
                                         ? import_report_json(call->arena, &report, import.folder)
                                         : json_object());
    if (!is_done)
        return EXIT_FAILURE;
    fputs(import_report_text(call->arena, &report, import.folder), stdout);
    print_next_steps(call->arena, &import, &report);
    return EXIT_SUCCESS;
}

static const Option options[] = {
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print the report as JSON"},
    {0},
};

const Command import_command = {
    .name = "import",
    .summary = "Write a project for a database that was built by hand",
    .details = "It writes the project into DIR, or else into this folder. Inside a project, it\n"
               "adds what the project lacks. It changes nothing on the server and overwrites no\n"
               "file. Run 'stb adopt' next.",
    .argument_names = "[DIR]",
    .max_arguments = 1,
    .options = {options, connection_options, project_options},
    .run = run,
};
