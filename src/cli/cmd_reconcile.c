#include "base/term.h"
#include "base/text.h"
#include "cli/connect.h"
#include "cli/deploying.h"
#include "cli/gates.h"
#include "cli/load.h"
#include "plan/deployments/reconcile.h"
#include "plan/selection.h"
#include "report/deployment_json.h"

#include <stdlib.h>

static const char *describe(Arena *arena, const Reconciliation *reconciliation)
{
    Buf out = {.arena = arena};
    EACH(i, reconciliation->models) {
        const Reconciled *item = &reconciliation->models.items[i];
        buf_printf(&out, "%s  %s\n", item->reasons.count ? "rejected" : "eligible",
                   item->model->relation);
        EACH(j, item->reasons)
            buf_printf(&out, "            %s\n", item->reasons.items[j]);
    }
    return term_printable(arena, buf_text(&out));
}

static int preview(Invocation *call, Operation *operation)
{
    const Inventory *inventory = inventory_read(operation->client, call->diags, operation->config);
    if (!inventory)
        return EXIT_FAILURE;
    const Reconciliation *result =
        plan_reconcile(call->diags, operation->manifest, inventory->catalog, &call->options.select);
    const char *next =
        result->eligible_count
            ? "With --apply, the eligible tables are recorded as holding the project's SQL."
            : "No table can be reconciled.";
    deploying_print(call, reconciliation_json(result, operation->config->database, false),
                    text_format(call->arena, "%s\n%s\n", describe(call->arena, result), next));
    return EXIT_SUCCESS;
}

static int apply(Invocation *call, Operation *operation)
{
    if (!operation_begin(operation, "reconcile"))
        return deploying_end(call, operation, NULL, NULL);
    const Reconciliation *result = plan_reconcile(
        call->diags, operation->manifest, operation->inventory->catalog, &call->options.select);
    diags_flush(call->diags);
    fputs(describe(call->arena, result), call->options.json ? stderr : stdout);
    const char *question =
        "Record that the eligible tables hold the project's SQL? Their rows are not checked.";
    if (result->eligible_count > 0 && !(gates_insist(call, question, "reconciliation") &&
                                        operation_execute(operation, &result->workflow)))
        return deploying_end(call, operation, NULL, NULL);
    return deploying_end(call, operation,
                         reconciliation_json(result, operation->config->database, true),
                         text_format(call->arena, "\nReconciled %s.\n",
                                     text_counted(call->arena, result->eligible_count, "model")));
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    if (!manifest ||
        !plan_check_request(call->diags, manifest, &(PlanRequest){.select = call->options.select}))
        return EXIT_FAILURE;
    Operation operation = {connect_to_target(call, manifest->config), call->diags, manifest->config,
                           .manifest = manifest};
    int code = !operation.client ? EXIT_FAILURE
                                 : (call->options.apply ? apply : preview)(call, &operation);
    client_close(operation.client);
    return code;
}

static const Option reconcile_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...", "only these models or pipelines", "-s"},
    {"--apply", OPTION_SWITCH, FIELD(apply),
     .help = "write the records, after a question that no option skips"},
    {0},
};

const Command reconcile_command = {
    .name = "reconcile",
    .summary = "Declare that live tables already hold the project's SQL",
    .details = "The next plan then leaves them alone. It writes records only, and does not check "
               "the rows.",
    .options = {reconcile_options, json_option, project_options, connection_options},
    .run = run,
};
