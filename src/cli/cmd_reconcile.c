#include "base/text.h"
#include "cli/connect.h"
#include "cli/deploying.h"
#include "cli/gates.h"
#include "cli/load.h"
#include "operation/read_inventory.h"
#include "plan/deployments/reconcile.h"
#include "plan/selection.h"
#include "report/deployment_json.h"
#include "report/deployment_text.h"

#include <stdlib.h>

static int preview(Invocation *call, Maintenance *maintenance)
{
    const Inventory *inventory =
        inventory_read(maintenance->operation.client, call->diags, maintenance->operation.config);
    if (!inventory)
        return EXIT_FAILURE;
    const Reconciliation *result = plan_reconcile(call->diags, maintenance->manifest,
                                                  inventory->catalog, &call->options.select);
    const char *next =
        result->eligible_count
            ? "With --apply, the eligible tables are recorded as holding the project's SQL."
            : "No table can be reconciled.";
    deploying_print(
        call, reconciliation_json(result, maintenance->operation.config->database, false),
        text_format(call->arena, "%s\n%s\n", reconciliation_text(call->arena, result), next));
    return EXIT_SUCCESS;
}

static bool approve(void *context, const Maintenance *maintenance)
{
    Invocation *call = context;
    diags_flush(call->diags);
    fputs(reconciliation_text(call->arena, maintenance->reconciliation),
          call->options.json ? stderr : stdout);
    const char *question =
        "Record that the eligible tables hold the project's SQL? Their rows are not checked.";
    return maintenance->reconciliation->eligible_count == 0 ||
           gates_insist(call, question, "reconciliation");
}

static const char *reconciled_text(Arena *arena, const Maintenance *maintenance)
{
    return text_format(arena, "\nReconciled %s.\n",
                       text_counted(arena, maintenance->reconciliation->eligible_count, "model"));
}

static int apply(Invocation *call, Maintenance *maintenance)
{
    return deploying_apply(call, maintenance, &reconcile_operation, reconciled_text);
}

static int run(Invocation *call)
{
    const Manifest *manifest = load_manifest(call);
    if (!manifest ||
        !plan_check_request(call->diags, manifest, &(PlanRequest){.select = call->options.select}))
        return EXIT_FAILURE;
    Client *client = connect_to_target(call, manifest->config);
    Maintenance maintenance = {{client, call->diags, .config = manifest->config},
                               manifest,
                               .select = call->options.select,
                               .approve = approve,
                               .context = call};
    int code = !client ? EXIT_FAILURE : (call->options.apply ? apply : preview)(call, &maintenance);
    client_close(client);
    return code;
}

static const Option reconcile_options[] = {
    {"--select", OPTION_WORDS, FIELD(select), "NAME...", "only these models or pipelines", "-s"},
    {"--apply", OPTION_SWITCH, FIELD(apply), .help = "write the records; it always asks first"},
    {0},
};

const Command reconcile_command = {
    .name = "reconcile",
    .summary = "Record that the live tables already match the project",
    .details = "The next plan then leaves them alone. It writes records only, and does not check "
               "the rows.",
    .options = {reconcile_options, json_option, project_options, connection_options},
    .run = run,
};
