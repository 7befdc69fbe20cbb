#include "base/file.h"
#include "base/json.h"
#include "base/term.h"
#include "base/text.h"
#include "cli/ci_options.h"
#include "cli/load.h"
#include "report/target_dir.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *result_json(const Manifest *manifest, const char *folder)
{
    if (!folder)
        return JSON_OBJECT({"counts", json_null()}, {"target_dir", json_null()});
    return JSON_OBJECT(
        {"counts", JSON_OBJECT({"pipelines", json_integer((json_int_t)manifest->pipelines.count)},
                               {"sources", json_integer((json_int_t)manifest->sources.count)},
                               {"models", json_integer((json_int_t)manifest->models.count)},
                               {"tests", json_integer((json_int_t)manifest->tests.count)},
                               {"audits", json_integer((json_int_t)manifest->audits.count)})},
        {"target_dir", json_text(folder)});
}

/* Relative to the working folder if it is inside that. */
static const char *shown_path(Arena *arena, const char *folder)
{
    const char *here = path_resolve(arena, ".");
    const char *prefix = here ? path_join(arena, here, "") : "";
    return term_printable(arena, folder + (text_starts_with(folder, prefix) ? strlen(prefix) : 0));
}

static void print_result(Arena *arena, const Manifest *manifest, const char *folder)
{
    printf("Compiled %s, %s", text_counted(arena, manifest->pipelines.count, "pipeline"),
           text_counted(arena, manifest->models.count, "model"));
    if (manifest->tests.count > 0)
        printf(", %s", text_counted(arena, manifest->tests.count, "test"));
    if (manifest->audits.count > 0)
        printf(", %s", text_counted(arena, manifest->audits.count, "audit"));
    printf(" into %s/\n", shown_path(arena, folder));
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    const char *folder = manifest && ci_check_warnings(call, 0)
                             ? target_dir_write(call->diags, manifest, call->options.target_dir)
                             : NULL;
    if (call->options.json)
        return load_print_json(call, result_json(manifest, folder));
    diags_flush(call->diags);
    if (!folder)
        return EXIT_FAILURE;
    print_result(call->arena, manifest, folder);
    return EXIT_SUCCESS;
}

static const Option options[] = {
    {"--target-dir", OPTION_TEXT, FIELD(target_dir), "PATH",
     .help = "where to write (default: target/ in the project)"},
    {"--json", OPTION_SWITCH, FIELD(json),
     .help = "print one JSON document, including errors and warnings"},
    {0},
};

const Command compile_command = {
    .name = "compile",
    .summary = "Check the project and write its SQL under target/",
    .details = "It needs no server. It reports every mistake in one run, and writes files only\n"
               "if there is no error.",
    .options = {project_options, options, fail_on_warning_option},
    .run = run,
};
