#include "base/text.h"
#include "cli/build_view.h"
#include "cli/connect.h"
#include "cli/deploying.h"
#include "cli/gates.h"
#include "cli/load.h"
#include "operation/retry.h"
#include "plan/codes.h"
#include "report/retry_report.h"
#include "resource/source_kind.h"

#include <stdlib.h>

static bool select_sources(Invocation *call, Retry *retry)
{
    const Strings *selected = &call->options.select;
    Strings names = {0};
    EACH(i, retry->manifest->sources) {
        const Source *source = retry->manifest->sources.items[i];
        if (!source_is_managed(source))
            continue;
        PUSH(call->arena, names, source->name);
        if (selected->count == 0 || strings_contain(selected, source->name))
            PUSH(call->arena, retry->sources, source);
    }
    EACH(i, *selected) {
        const char *name = selected->items[i];
        if (strings_contain(&names, name))
            continue;
        Diag *diag = diag_error(call->diags, CODE_BAD_SELECTOR, NOWHERE,
                                "the project has no Kafka source '%s'", name);
        if (manifest_model(retry->manifest, name))
            diag_hint(diag, "a model takes its quarantined rows in when it is corrected and built");
        else
            diag_suggest(diag, name, &names);
    }
    return call->diags->errors == 0;
}

static bool approve(void *context, const Retry *retry)
{
    Invocation *call = context;
    diags_flush(call->diags);
    if (!call->options.auto_approve)
        fputs(retry_text(call->arena, &retry->sets, false), call->options.json ? stderr : stdout);
    return gates_ask(call, "Land those that can be decoded? The live models get them too.",
                     "retry");
}

static int run_retry(Invocation *call)
{
    BuildView view = {.is_quiet = true};
    Retry retry = {{.diags = call->diags, .observer = build_view_observer(&view, call->arena)},
                   load_manifest(call),
                   .approve = approve,
                   .context = call};
    if (!retry.manifest)
        return EXIT_FAILURE;
    call->diags->list.count = 0; /* warnings about the project are for compile to show */
    if (select_sources(call, &retry))
        retry.operation.client = connect_to_target(call, retry.manifest->config);
    if (!retry.operation.client)
        return EXIT_FAILURE;
    int code = retry_run(&retry);
    build_view_clear_bar(&view);
    if (operation_succeeded(&retry.operation))
        deploying_print(call, retry_json(call->arena, &retry.sets),
                        retry_text(call->arena, &retry.sets, true));
    client_close(retry.operation.client);
    return code;
}

static const Option letter_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...", "only those of these sources", "-s"},
    {"--auto-approve", OPTION_SWITCH, FIELD(auto_approve), .help = "do not ask first"},
    {0},
};

const Command dead_letters_retry_command = {
    .name = "dead-letters retry",
    .summary = "Land the messages that a source could not decode, and now can",
    .details = "Each lands once, even if the command is killed or run twice, and flows on to the "
               "live models.",
    .options = {letter_options, json_option, project_options, connection_options},
    .run = run_retry,
};
