#include "base/assets.h"
#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/ci_workflow.h"
#include "cli/next_steps.h"
#include "cli/options.h"
#include "clickhouse/codes.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PROJECT_FILE "streambuild_project.toml"
#define IGNORE_FILE ".gitignore"

/* Each is a folder of examples/. */
typedef struct {
    const char *name;
    const char *model; /* the one to look at first */
} Template;

static const Template templates[] = {
    {"starter", "top_pages"},
    {"analytics", "top_regions"},
    {"cdc", "revenue_by_country"},
};

static const Template *find_template(Invocation *call)
{
    const char *wanted = call->options.template_name;
    Strings names = {0};
    for (size_t i = 0; i < COUNT(templates); i++) {
        if (!wanted || text_equal(wanted, templates[i].name))
            return &templates[i];
        PUSH(call->arena, names, templates[i].name);
    }
    Diag *diag = diag_error(call->diags, NULL, NOWHERE, "there is no template '%s'", wanted);
    if (!diag_suggest(diag, wanted, &names))
        diag_hint(diag, "the templates are %s", text_name_list(call->arena, &names));
    return NULL;
}

/* NULL if the file is not the template's. */
static const char *path_in_template(Arena *arena, const Template *template, const Asset *asset)
{
    const char *root = text_format(arena, "examples/%s/", template->name);
    return text_starts_with(asset->path, root) ? asset->path + strlen(root) : NULL;
}

/* The first thing that a template would overwrite or mix with, or NULL. */
static const char *find_obstacle(Arena *arena, const char *folder, const Template *template)
{
    static const char *const names[] = {PROJECT_FILE, "sqltide_project.toml", "pipelines",
                                        "sources"};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (path_exists(path_join(arena, folder, names[i])))
            return names[i];
    }
    for (const Asset *asset = assets; asset->path; asset++) {
        const char *relative = path_in_template(arena, template, asset);
        if (relative && !text_equal(relative, IGNORE_FILE) &&
            path_exists(path_join(arena, folder, relative)))
            return relative;
    }
    return NULL;
}

/* The folder's name, made fit to be a database's. */
static const char *project_name(Arena *arena, const char *folder)
{
    const char *resolved = path_resolve(arena, folder);
    char *name = text_lower(arena, path_name(resolved ? resolved : folder));
    for (char *p = name; *p; p++)
        *p = isalnum((unsigned char)*p) ? *p : '_';
    Strings words = text_split(arena, name, "_");
    name = strings_join(arena, &words, "_");
    return isalpha((unsigned char)*name) && strlen(name) <= 60 ? name : "starter";
}

static bool write_template(Arena *arena, const char *folder, const Template *template)
{
    const char *name = project_name(arena, folder);
    for (const Asset *asset = assets; asset->path; asset++) {
        const char *relative = path_in_template(arena, template, asset), *text = asset->text;
        if (!relative)
            continue;
        const char *path = path_join(arena, folder, relative);
        if (text_equal(relative, PROJECT_FILE))
            text = text_replace(arena, text, text_format(arena, "\"%s", template->name),
                                text_format(arena, "\"%s", name));
        if (text_equal(relative, IGNORE_FILE) && path_exists(path))
            continue;
        if (!file_write(path, text, strlen(text)))
            return false;
        printf("  %s\n", relative);
    }
    return true;
}

static void print_next_steps(Arena *arena, const char *folder, const Template *template)
{
    next_steps_begin(arena, folder);
    printf("  stb test\n  stb build\n  stb query \"SELECT * FROM __ref('%s')\"\n", template->model);
}

static int report_unwritable(Invocation *call, const char *folder)
{
    diag_error(call->diags, CODE_LOCAL_FAILURE, NOWHERE, "could not write to %s: %s", folder,
               strerror(errno));
    return EXIT_FAILURE;
}

static int make_project(Invocation *call, const char *folder, const Template *template)
{
    const char *obstacle = find_obstacle(call->arena, folder, template);
    if (obstacle) {
        Diag *diag = diag_error(call->diags, CODE_LOCAL_FAILURE, NOWHERE,
                                "%s already exists; nothing was written",
                                path_join(call->arena, folder, obstacle));
        diag_hint(diag, "name a new folder, as in 'stb init my_project'");
        return EXIT_FAILURE;
    }
    bool is_new = !path_exists(folder);
    if (!folder_make(folder))
        return report_unwritable(call, folder);
    CiWorkflow workflow;
    if (call->options.ci && !ci_workflow_place(&workflow, call->diags, folder)) {
        if (is_new)
            rmdir(folder);
        return EXIT_FAILURE;
    }
    printf("A new project in %s:\n",
           term_printable(call->arena, text_equal(folder, ".") ? "this folder" : folder));
    if (!write_template(call->arena, folder, template))
        return report_unwritable(call, folder);
    if (call->options.ci) {
        if (!ci_workflow_write(&workflow, call->diags, NULL))
            return EXIT_FAILURE;
        printf("\n");
        ci_workflow_print(&workflow, call->arena);
    }
    print_next_steps(call->arena, folder, template);
    return EXIT_SUCCESS;
}

static int add_workflow(Invocation *call, const char *root)
{
    CiWorkflow workflow;
    if (!ci_workflow_place(&workflow, call->diags, root) ||
        !ci_workflow_write(&workflow, call->diags, call->options.overrides.target))
        return EXIT_FAILURE;
    ci_workflow_print(&workflow, call->arena);
    return EXIT_SUCCESS;
}

static int run(Invocation *call)
{
    const Options *options = &call->options;
    const Template *template = find_template(call);
    if (!template)
        return EXIT_USAGE;
    if (options->ci && !text_equal(options->ci, "github")) {
        diag_error(call->diags, NULL, NOWHERE, "--ci takes 'github'");
        return EXIT_USAGE;
    }
    const char *folder = options->arguments.count && *options->arguments.items[0]
                             ? options->arguments.items[0]
                             : NULL;
    Diags absence = {.arena = call->arena};
    const char *existing =
        options->ci && !options->template_name ? config_find_root(&absence, folder) : NULL;
    if (existing)
        return add_workflow(call, existing);
    if (options->overrides.target) {
        diag_error(call->diags, NULL, NOWHERE, "--target is for --ci in a project that exists");
        return EXIT_USAGE;
    }
    return make_project(call, folder ? folder : ".", template);
}

static const Option init_options[] = {
    {"--template", OPTION_TEXT, FIELD(template_name), "NAME",
     .help = "starter (the default), analytics or cdc"},
    {"--ci", OPTION_TEXT, FIELD(ci), "github",
     .help = "write a workflow for pull requests; in an existing project, nothing else"},
    {"--target", OPTION_TEXT, FIELD(overrides.target), "NAME",
     .help = "the target that the workflow plans against (default: the production one)"},
    {0},
};

const Command init_command = {
    .name = "init",
    .summary = "Write a small project that is ready to build",
    .details = "It writes the project into DIR, or else into this folder. The project uses the\n"
               "embedded ClickHouse, so it needs no server.",
    .argument_names = "[DIR]",
    .max_arguments = 1,
    .options = {init_options},
    .run = run,
};
