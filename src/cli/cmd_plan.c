#include "base/json.h"
#include "cli/building.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "operation/build_request.h"
#include "operation/preview.h"
#include "report/plan_json.h"
#include "report/plan_text.h"
#include "report/run_files.h"

#include <stdio.h>
#include <stdlib.h>

static void print_single(Invocation *call, const Plan *plan)
{
    const char *document = json_to_document(call->arena, plan_json(plan));
    run_files_write_plan(call->diags, plan, document);
    diags_flush(call->diags);
    if (call->options.json)
        fputs(document, stdout);
    else
        plan_print(plan, call->options.verbose);
}

static void print_mixed(Invocation *call, const Plan *virtual, const Plan *direct)
{
    diags_flush(call->diags);
    if (call->options.json) {
        fputs(json_to_document(call->arena, mixed_json(plan_json(virtual), plan_json(direct))),
              stdout);
        return;
    }
    plan_print(virtual, call->options.verbose);
    printf("\n");
    plan_print(direct, call->options.verbose);
}

static bool preview(Invocation *call, Client *client, const Manifest *manifest, PlanRequest request)
{
    request.is_embedded = client_connection(client)->embedded;
    const Plan *plan = preview_plan(client, call->diags, manifest, &request, NULL);
    if (!plan)
        return false;
    if (!build_is_mixed(call->arena, manifest, &request)) {
        print_single(call, plan);
        return true;
    }
    request.mode = MODE_DIRECT;
    const Plan *direct = preview_plan(client, call->diags, manifest, &request, NULL);
    if (direct)
        print_mixed(call, plan, direct);
    return direct != NULL;
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    PlanRequest request;
    if (!manifest || !building_request(call, manifest, &request))
        return EXIT_FAILURE;
    Client *client = connect_to_target(call, manifest->config);
    bool ok = client && preview(call, client, manifest, request);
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
