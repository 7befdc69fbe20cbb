#include "cli/deploying.h"

#include "base/interrupt.h"
#include "base/json.h"
#include "cli/build_view.h"
#include "cli/connect.h"
#include "cli/load.h"
#include "cli/supervised.h"
#include "plan/codes.h"

#include <stdio.h>
#include <stdlib.h>

const Option json_option[] = {
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print one JSON document"},
    {0},
};

const Option latest_option[] = {
    {"--latest", OPTION_SWITCH, FIELD(latest),
     .help = "the deployment that was built last, in place of an id"},
    {0},
};

static bool is_virtual(Invocation *call, const Manifest *manifest)
{
    bool any = manifest->config->default_mode == MODE_VIRTUAL;
    EACH(i, manifest->pipelines)
        any |= manifest->pipelines.items[i]->mode == MODE_VIRTUAL;
    if (!any)
        diag_hint(
            diag_error(
                call->diags, CODE_NOT_VIRTUAL, NOWHERE,
                "this command is for virtual pipelines, and the project has only direct ones"),
            "set pipeline_mode = \"virtual\" under [defaults], or mode = \"virtual\" in a "
            "pipeline.toml");
    return any;
}

static bool load(Invocation *call, CommandNeeds needs, Maintenance *maintenance)
{
    maintenance->operation.config = load_config(call);
    if (!maintenance->operation.config || needs == NEEDS_CONFIG ||
        (needs != NEEDS_MODELS && maintenance->operation.config->default_mode == MODE_VIRTUAL))
        return maintenance->operation.config != NULL;
    call->diags->list.count = 0;
    maintenance->manifest = load_manifest_quietly(call);
    return maintenance->manifest && is_virtual(call, maintenance->manifest);
}

int deploying_run(Invocation *call, CommandNeeds needs,
                  int (*body)(Invocation *call, Maintenance *maintenance))
{
    if (!supervised_check_output(call))
        return EXIT_FAILURE;
    BuildView view = {.is_quiet = true};
    Maintenance maintenance = {{.diags = call->diags,
                                .observer = build_view_observer(&view, call->arena),
                                .on_event = call->options.events ? build_view_print_event : NULL,
                                .approved = call->options.approved},
                               .deployment_id = deploying_id(call),
                               .context = call};
    Client *client = load(call, needs, &maintenance)
                         ? connect_to_target(call, maintenance.operation.config)
                         : NULL;
    if (!client)
        return EXIT_FAILURE;

    interrupt_catch();
    maintenance.operation.client = client;
    int code = body(call, &maintenance);
    build_view_clear_bar(&view);
    client_close(client);
    return code != EXIT_SUCCESS && interrupt_requested() ? EXIT_INTERRUPTED : code;
}

bool deploying_check_id(Invocation *call, const char *alternative, bool is_given)
{
    if ((call->options.arguments.count > 0) != is_given)
        return true;
    Diag *diag = diag_error(call->diags, NULL, NOWHERE, "give a deployment's id or %s%s",
                            alternative, is_given ? ", not both" : "");
    diag_hint(diag, "'stb deployment list' shows the ids");
    return false;
}

const char *deploying_id(const Invocation *call)
{
    return call->options.arguments.count > 0 ? call->options.arguments.items[0] : NULL;
}

void deploying_print(Invocation *call, json_t *document, const char *text)
{
    const char *json = json_to_document(call->arena, document);
    diags_flush(call->diags);
    if (!call->options.events)
        fputs(call->options.json || !text ? json : text, stdout);
}

int deploying_apply(Invocation *call, Maintenance *maintenance, const OperationKind *kind,
                    const char *(*describe)(Arena *arena, const Maintenance *maintenance))
{
    int code = maintenance_run(maintenance, kind);
    if (operation_succeeded(&maintenance->operation))
        deploying_print(call, kind->summary(&maintenance->operation),
                        describe ? describe(call->arena, maintenance) : NULL);
    return code;
}
