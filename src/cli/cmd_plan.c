#include "base/json.h"
#include "cli/building.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "operation/build_request.h"
#include "operation/preview.h"
#include "operation/prune.h"
#include "operation/renames.h"
#include "report/plan_json.h"
#include "report/plan_text.h"
#include "report/removal_report.h"
#include "report/run_files.h"

#include <stdio.h>
#include <stdlib.h>

/* The files are those of a build of one mode. */
static void print_plans(Invocation *call, const Plan *first, const Plan *second,
                        const Removal *prune)
{
    json_t *json = second ? mixed_json(plan_json(first), plan_json(second)) : plan_json(first);
    const char *document = json_to_document(
        call->arena, JSON_SET(json, {"prune", prune ? removal_json(prune) : NULL}));
    if (!second)
        run_files_write_plan(call->diags, first, document);
    diags_flush(call->diags);
    if (call->options.json) {
        fputs(document, stdout);
        return;
    }
    if (second)
        plan_print_mixed(first, second, call->options.verbose);
    else
        plan_print(first, call->options.verbose);
    if (prune)
        fputs(prune_text(prune), stdout);
}

static bool preview(Invocation *call, Client *client, const Manifest *manifest, PlanRequest request)
{
    request.is_embedded = client_connection(client)->embedded;
    const Plan *first = preview_plan(client, call->diags, manifest, &request, NULL), *second = NULL;
    if (!first)
        return false;
    if (build_is_mixed(call->arena, manifest, &request)) {
        build_request_for_mode(&request, MODE_DIRECT);
        if (!(second = preview_plan(client, call->diags, manifest, &request, NULL)))
            return false;
    }
    const Removal *prune =
        request.prunes ? prune_preview(client, call->diags, second ? second : first) : NULL;
    if (request.prunes && !prune)
        return false;
    print_plans(call, first, second, prune);
    return true;
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    PlanRequest request;
    if (!manifest || !building_request(call, manifest, &request))
        return EXIT_FAILURE;
    Client *client = connect_to_target(call, manifest->config);
    manifest = client ? renames_prepare(client, call->diags, manifest) : NULL;
    bool ok = manifest && preview(call, client, manifest, request);
    client_close(client);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const Command plan_command = {
    .name = "plan",
    .summary = "Show what a build would alter, rebuild, replay and pause",
    .details = "It changes nothing in the warehouse. The statements go to target/run/plan/.",
    .options = {plan_options, project_options, connection_options},
    .run = run,
};
