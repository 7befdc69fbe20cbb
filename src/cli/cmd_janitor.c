#include "base/json.h"
#include "base/text.h"
#include "cli/deploying.h"
#include "cli/supervised.h"
#include "operation/read_inventory.h"
#include "plan/codes.h"
#include "report/deployment_json.h"
#include "report/deployment_text.h"

#include <stdlib.h>

static JanitorLimits limits_of(const Options *options)
{
    JanitorLimits limits = {JANITOR_RETENTION_DAYS, JANITOR_ROLLBACK_DEPLOYMENTS};
    if (options->retention_days)
        text_to_integer(options->retention_days, &limits.retention_days);
    if (options->rollback_deployments)
        text_to_integer(options->rollback_deployments, &limits.rollback_deployments);
    return limits;
}

static RecordAges ages_of(const Options *options)
{
    return (RecordAges){options->history_days != NULL, options->dead_letter_days != NULL,
                        text_integer(options->history_days),
                        text_integer(options->dead_letter_days)};
}

static const char *report_text(Arena *arena, const JanitorPlan *plan, const Strings *pruned,
                               bool is_applied)
{
    const char *text = janitor_text(arena, plan, is_applied);
    if (pruned->count == 0)
        return text;
    return text_format(arena, "%s%s the old rows of %s.\n", text,
                       is_applied ? "Deleted" : "With --apply, this deletes",
                       text_name_list(arena, pruned));
}

static int preview(Invocation *call, Maintenance *maintenance)
{
    const Inventory *inventory =
        inventory_read(maintenance->operation.client, call->diags, maintenance->operation.config);
    if (!inventory)
        return EXIT_FAILURE;
    JanitorPlan *plan = plan_janitor(inventory, limits_of(&call->options));
    Strings pruned =
        add_old_record_deletions(&plan->workflow, inventory->catalog, ages_of(&call->options));
    deploying_print(
        call,
        JSON_SET(janitor_json(inventory, plan, false), {"pruned_tables", json_strings(&pruned)}),
        report_text(call->arena, plan, &pruned, false));
    return EXIT_SUCCESS;
}

static const char *applied_text(Arena *arena, const Maintenance *maintenance)
{
    return report_text(arena, maintenance->janitor_plan, &maintenance->pruned, true);
}

static int apply(Invocation *call, Maintenance *maintenance)
{
    maintenance->limits = limits_of(&call->options);
    maintenance->ages = ages_of(&call->options);
    return deploying_apply(call, maintenance, &janitor_operation, applied_text);
}

static int run(Invocation *call)
{
    JanitorLimits limits = limits_of(&call->options);
    RecordAges ages = ages_of(&call->options);
    const char *negative = limits.retention_days < 0         ? "--retention-days"
                           : limits.rollback_deployments < 0 ? "--minimum-rollback-deployments"
                           : ages.history_days < 0           ? "--history-days"
                           : ages.dead_letter_days < 0       ? "--dead-letter-days"
                                                             : NULL;
    if (!call->options.apply && (call->options.approved || call->options.events)) {
        diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE, "%s needs --apply",
                   call->options.events ? "--events" : "--approved");
        return EXIT_FAILURE;
    }
    if (!negative)
        return deploying_run(call, NEEDS_CONFIG, call->options.apply ? apply : preview);
    diag_error(call->diags, CODE_BAD_REQUEST, NOWHERE, "%s cannot be negative", negative);
    return EXIT_FAILURE;
}

static const Option janitor_options[] = {
    {"--retention-days", OPTION_INTEGER, FIELD(retention_days), "N",
     .help = "keep what was published or staged in the last N days (default: 7)"},
    {"--minimum-rollback-deployments", OPTION_INTEGER, FIELD(rollback_deployments), "N",
     .help = "keep N earlier versions for a rollback, however old (default: 2)"},
    {"--history-days", OPTION_INTEGER, FIELD(history_days), "N",
     .help = "also delete the history of runs and audits that is older than this"},
    {"--dead-letter-days", OPTION_INTEGER, FIELD(dead_letter_days), "N",
     .help = "also delete the dead letters that are older than this"},
    {"--apply", OPTION_SWITCH, FIELD(apply), .help = "drop what is not kept, without asking"},
    {0},
};

const Command janitor_command = {
    .name = "janitor",
    .summary = "Drop the deployments and kept tables that nothing needs any more",
    .details = "Without --apply it only shows what it would keep and drop, and why.",
    .options = {janitor_options, json_option, supervised_options, project_options,
                connection_options},
    .run = run,
};
