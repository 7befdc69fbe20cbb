#include "base/term.h"
#include "base/text.h"
#include "cli/build_view.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/deploying.h"
#include "cli/gates.h"
#include "cli/load.h"
#include "operation/letter_purge.h"
#include "operation/letter_retry.h"
#include "plan/codes.h"
#include "report/letters_report.h"
#include "report/retry_report.h"
#include "state/read_catalog.h"

#include <stdlib.h>

enum { DEFAULT_LIMIT = 10 };

static size_t line_width(FILE *stream)
{
    return term_is_interactive(stream) ? term_width(stream) : 0;
}

static FILE *preview_stream(const Invocation *call)
{
    return call->options.json ? stderr : stdout;
}

static bool ask(Invocation *call, const char *preview, const char *question, const char *what)
{
    diags_flush(call->diags);
    if (!call->options.auto_approve)
        fputs(preview, preview_stream(call));
    return gates_ask(call, question, what);
}

static bool list(Invocation *call, Client *client, const Manifest *manifest, int64_t limit)
{
    Diags *diags = call->diags;
    const Catalog *catalog = catalog_read_for(client, diags, manifest, MODE_DIRECT);
    Strings owners = {0};
    if (!catalog ||
        !letter_owners_read(client, diags, catalog, manifest, &call->options.select, &owners))
        return false;
    Sql condition = letters_of(call->arena, &owners);
    LetterListing listing = {0};
    if (!letter_listing_read(client, diags, catalog, manifest, condition, &listing) ||
        !letter_listing_read_newest(client, diags, catalog, condition, limit, &listing))
        return false;
    deploying_print(call, letters_list_json(call->arena, &listing),
                    letters_list_text(call->arena, &listing, line_width(stdout)));
    return true;
}

static int run_list(Invocation *call)
{
    int64_t limit = call->options.limit ? text_integer(call->options.limit) : DEFAULT_LIMIT;
    if (limit < 0) {
        diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE, "--limit cannot be negative");
        return EXIT_FAILURE;
    }
    const Manifest *manifest = load_manifest_quietly(call);
    Client *client = manifest ? connect_to_target(call, manifest->config) : NULL;
    if (!client)
        return EXIT_FAILURE;
    bool is_listed = list(call, client, manifest, limit);
    client_close(client);
    return is_listed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool approve_retry(void *context, const Retry *retry)
{
    Invocation *call = context;
    return ask(call, retry_text(call->arena, &retry->sets, &retry->rows, false),
               retry->rows.active.count > 0
                   ? "Land what passes, and bring the letters up to date?"
                   : "Land those that can be decoded? The live models get them too.",
               "retry");
}

static int run_retry(Invocation *call)
{
    BuildView view = {.is_quiet = true};
    Retry retry = {{.diags = call->diags, .observer = build_view_observer(&view, call->arena)},
                   load_manifest_quietly(call),
                   .approve = approve_retry,
                   .context = call};
    if (retry.manifest && letters_choose(call->diags, retry.manifest, &call->options.select,
                                         &(Strings){0}, &retry.choice))
        retry.operation.client = connect_to_target(call, retry.manifest->config);
    if (!retry.operation.client)
        return EXIT_FAILURE;
    int code = retry_run(&retry);
    build_view_clear_bar(&view);
    if (operation_succeeded(&retry.operation))
        deploying_print(call, retry_json(call->arena, &retry.sets, &retry.rows),
                        retry_text(call->arena, &retry.sets, &retry.rows, true));
    client_close(retry.operation.client);
    return code;
}

static bool approve_purge(void *context, const Purge *purge)
{
    Invocation *call = context;
    size_t width = line_width(preview_stream(call));
    return ask(
        call, letters_purge_preview_text(call->arena, &purge->listing, width),
        text_format(call->arena, "Delete %s? That cannot be undone.",
                    text_counted(call->arena, (uint64_t)purge->listing.total, "dead letter")),
        "purge");
}

static int run_purge(Invocation *call)
{
    BuildView view = {.is_quiet = true};
    Purge purge = {{.diags = call->diags, .observer = build_view_observer(&view, call->arena)},
                   load_manifest_quietly(call),
                   &call->options.select,
                   approve_purge,
                   .context = call};
    if (purge.manifest)
        purge.operation.client = connect_to_target(call, purge.manifest->config);
    if (!purge.operation.client)
        return EXIT_FAILURE;
    int code = purge_run(&purge);
    build_view_clear_bar(&view);
    if (operation_succeeded(&purge.operation))
        deploying_print(call, letters_purge_json(&purge.listing),
                        letters_purge_text(call->arena, &purge.listing));
    client_close(purge.operation.client);
    return code;
}

#define SELECT_OPTION                                                                              \
    {                                                                                              \
        "--select", OPTION_WORDS, FIELD(select), "NAME...",                                        \
            "only those of these Kafka sources, models or pipelines", "-s"                         \
    }

static const Option list_options[] = {
    SELECT_OPTION,
    {"--limit", OPTION_INTEGER, FIELD(limit), "N", .help = "show the newest N (default: 10)"},
    {0},
};

static const Option change_options[] = {
    SELECT_OPTION,
    {"--auto-approve", OPTION_SWITCH, FIELD(auto_approve), .help = "do not ask first"},
    {0},
};

const Command dead_letters_list_command = {
    .name = "dead-letters list",
    .summary = "Show the rows and messages that were set aside, and why",
    .options = {list_options, json_option, project_options, connection_options},
    .run = run_list,
};

const Command dead_letters_retry_command = {
    .name = "dead-letters retry",
    .summary = "Insert the dead letters that now pass, without a rebuild",
    .details = "It decodes a source's messages again, and runs a model's rows through its live\n"
               "query. Each is inserted once, even if the command is killed or run twice, and\n"
               "reaches the models below.",
    .options = {change_options, json_option, project_options, connection_options},
    .run = run_retry,
};

const Command dead_letters_purge_command = {
    .name = "dead-letters purge",
    .summary = "Delete dead letters",
    .details = "It shows the dead letters and asks first. It deletes none that arrive later, and\n"
               "it changes no model.",
    .options = {change_options, json_option, project_options, connection_options},
    .run = run_purge,
};
