#include "cli/changing.h"

#include "base/json.h"
#include "base/term.h"
#include "cli/build_view.h"
#include "cli/connect.h"
#include "cli/gates.h"
#include "cli/supervised.h"
#include "plan/codes.h"

#include <stdlib.h>

const Option changing_options[] = {
    {"--auto-approve", OPTION_SWITCH, FIELD(auto_approve), .help = "do not ask first"},
    {"--json", OPTION_SWITCH, FIELD(json), .help = "print one JSON document"},
    {0},
};

/* Where standard output is for a program, a person who is asked gets the plan on the other. */
static bool approve(CatalogChange *change)
{
    const Changing *changing = (const Changing *)change;
    Invocation *call = changing->call;
    bool is_for_program = call->options.json || call->options.events;
    if (!is_for_program || !call->options.auto_approve)
        fputs(term_printable(call->arena, changing->preview(changing)),
              is_for_program ? stderr : stdout);
    fflush(stdout);
    diags_flush(call->diags);
    if (!gates_ask(call, changing->question, changing->noun))
        return false;
    if (!is_for_program && call->options.auto_approve)
        putchar('\n');
    return true;
}

static void print_result(const Changing *changing)
{
    Invocation *call = changing->call;
    diags_flush(call->diags);
    if (call->options.json)
        fputs(json_to_document(call->arena, changing->change.summary(&changing->change)), stdout);
    else if (!call->options.events)
        fputs(term_printable(call->arena, changing->result(changing)), stdout);
}

int changing_run(Changing *changing)
{
    Invocation *call = changing->call;
    Operation *operation = &changing->change.operation;
    if (!supervised_check_output(call))
        return EXIT_FAILURE;
    operation->client = connect_to_target(call, operation->config);
    if (!operation->client)
        return EXIT_FAILURE;
    BuildView view = {.is_quiet = true};
    operation->diags = call->diags;
    operation->observer = build_view_observer(&view, call->arena);
    operation->on_event = call->options.events ? build_view_print_event : NULL;
    changing->change.approve = approve;
    int code = catalog_change_run(&changing->change);
    build_view_clear_bar(&view);
    if (operation_succeeded(operation))
        print_result(changing);
    client_close(operation->client);
    return code;
}
