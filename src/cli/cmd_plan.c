#include "base/json.h"
#include "base/text.h"
#include "cli/building.h"
#include "cli/ci_options.h"
#include "cli/connect.h"
#include "cli/gates.h"
#include "cli/load.h"
#include "operation/build_preview.h"
#include "operation/build_request.h"
#include "operation/known_secrets.h"
#include "operation/renames.h"
#include "operation/workspace.h"
#include "report/plan_json.h"
#include "report/plan_markdown.h"
#include "report/plan_text.h"
#include "report/removal_report.h"
#include "report/run_files.h"

#include <stdio.h>
#include <stdlib.h>

/* By the test with which a build decides whether to ask. */
static bool has_work(const BuildPreview *preview)
{
    return preview->first && gates_have_question(preview->first, preview->second, preview->prune);
}

static size_t count_warnings(Arena *arena, const BuildPreview *preview)
{
    Diags warnings = {.arena = arena};
    plan_warnings_to_diags(preview->first, &warnings);
    if (preview->second)
        plan_warnings_to_diags(preview->second, &warnings);
    return warnings.list.count;
}

/* Returns the JSON document. The files are those of a build of one mode. */
static const char *write_files(Invocation *call, const BuildPreview *preview)
{
    const Plan *first = preview->first, *second = preview->second;
    json_t *json = second ? mixed_json(plan_json(first), plan_json(second)) : plan_json(first);
    const char *document = json_to_document(
        call->arena,
        JSON_SET(json, {"prune", preview->prune ? removal_json(preview->prune) : NULL}));
    if (!second)
        run_files_write_plan(call->diags, first, document);
    return document;
}

static void print_text(Invocation *call, const BuildPreview *preview)
{
    if (preview->second)
        plan_print_mixed(preview->first, preview->second, call->options.verbose);
    else
        plan_print(preview->first, call->options.verbose);
    if (preview->prune)
        fputs(prune_text(preview->prune), stdout);
}

/* A project that does not compile has secrets too, and a macro's error may quote them. */
static Strings secrets_of(Invocation *call, const Manifest *manifest, const Client *client)
{
    Diags ignored = {.arena = call->arena};
    const Config *config =
        manifest ? manifest->config : workspace_config(&ignored, &call->options.overrides);
    const Connection *connection = client ? client_connection(client) : NULL;
    Connection declared;
    if (!connection && config && config_connection(config, &ignored, &declared))
        connection = &declared;
    return known_secrets(call->arena, config, manifest, connection);
}

/* Also of a failure, so that the comment on an earlier commit does not stay up. */
static void print_comment(Invocation *call, const BuildPreview *preview, const Manifest *manifest,
                          const Client *client)
{
    diags_sort(call->diags);
    PlanComment comment = {preview->first,
                           preview->second,
                           preview->prune,
                           has_work(preview),
                           call->options.verbose,
                           call->diags,
                           secrets_of(call, manifest, client)};
    fputs(plan_markdown(call->arena, &comment), stdout);
}

static int run(Invocation *call)
{
    if (!ci_check_format(call, "markdown"))
        return EXIT_USAGE;
    const Manifest *manifest = load_manifest(call);
    PlanRequest request;
    Client *client = manifest && building_request(call, manifest, &request)
                         ? connect_to_target(call, manifest->config)
                         : NULL;
    const Manifest *to_plan = client ? renames_prepare(client, call->diags, manifest) : NULL;
    BuildPreview preview =
        to_plan ? build_preview(client, call->diags, to_plan, request) : (BuildPreview){0};
    const char *document = preview.first ? write_files(call, &preview) : NULL;
    if (manifest)
        manifest_silence_warnings(manifest, call->diags);
    bool ok = document && ci_check_warnings(call, count_warnings(call->arena, &preview));

    if (text_equal(call->options.format, "markdown")) {
        print_comment(call, &preview, manifest, client);
    } else if (document) {
        diags_flush(call->diags);
        if (call->options.json)
            fputs(document, stdout);
        else
            print_text(call, &preview);
    }
    client_close(client);
    if (!ok)
        return EXIT_FAILURE;
    return call->options.detailed_exitcode && has_work(&preview) ? EXIT_ATTENTION : EXIT_SUCCESS;
}

static const Option options[] = {
    {"--format", OPTION_TEXT, FIELD(format), "NAME",
     .help = "text (the default), or markdown for a comment on a pull request"},
    {"--detailed-exitcode", OPTION_SWITCH, FIELD(detailed_exitcode),
     .help = "exit with 3 if a build with these options would change anything"},
    {0},
};

const Command plan_command = {
    .name = "plan",
    .summary = "Show what a build would alter, rebuild, replay and pause",
    .details = "It changes nothing in the warehouse. The statements go to target/run/plan/.",
    .options = {plan_options, options, fail_on_warning_option, project_options, connection_options},
    .run = run,
};
