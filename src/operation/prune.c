#include "operation/prune.h"

#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/grants.h"
#include "execute/settings_check.h"
#include "operation/read_inventory.h"
#include "operation/removal_run.h"
#include "report/removal_report.h"

#include <stdlib.h>

static const Removal *read_and_plan(Client *client, Diags *diags, const Manifest *manifest,
                                    const Plan *direct)
{
    const Inventory *inventory = inventory_read(client, diags, manifest->config);
    const Removal *removal = inventory ? plan_prune(diags, manifest, inventory, direct) : NULL;
    return removal && removal_inspect(client, diags, removal) ? removal : NULL;
}

const Removal *prune_preview(Client *client, Diags *diags, const Plan *last)
{
    return read_and_plan(client, diags, last->project, last->staging ? NULL : last);
}

bool prune_prepare(Prune *prune, const Plan *last)
{
    Client *client = prune->operation.client;
    Diags *diags = prune->operation.diags;
    prune->operation.mode = last->request.mode;
    prune->approved = prune_preview(client, diags, last);
    return prune->approved &&
           settings_check_workflow(client, diags, &prune->approved->workflow,
                                   &last->catalog->topology) &&
           grants_check(client, diags, &prune->approved->workflow, last->catalog->database);
}

static const Workflow *plan(Operation *operation)
{
    Prune *prune = (Prune *)operation;
    prune->removal = read_and_plan(operation->client, operation->diags, prune->manifest, NULL);
    operation->run_log.catalog = prune->removal ? prune->removal->inventory->catalog : NULL;
    return prune->removal ? &prune->removal->workflow : NULL;
}

static bool refuse_change(Operation *operation)
{
    Diag *diag = diag_error(operation->diags, CODE_CATALOG_CHANGED, NOWHERE,
                            "the leftovers in database '%s' have changed since they were listed",
                            operation->config->database);
    diag_note(diag, NOWHERE, "the build is complete, and none of their tables was dropped");
    diag_hint(diag, "run 'stb build --prune' again for a new list");
    return false;
}

static bool was_approved(Operation *operation)
{
    const Prune *prune = (const Prune *)operation;
    EACH(i, prune->removal->doomed.list) {
        const Relation *now = prune->removal->doomed.list.items[i]->relation;
        const OwnedRelation *shown = map_get(&prune->approved->doomed.by_name, now->name);
        if (!shown || !text_equal(shown->relation->definition, now->definition))
            return refuse_change(operation);
    }
    return true;
}

static bool is_current(Operation *operation)
{
    const Prune *prune = (const Prune *)operation;
    const Removal *fresh =
        read_and_plan(operation->client, operation->diags, prune->manifest, NULL);
    return fresh && (removals_agree(fresh, prune->removal) || refuse_change(operation));
}

static Outcome conclude(Operation *operation)
{
    return removal_conclude(operation, ((const Prune *)operation)->removal);
}

static json_t *summary(const Operation *operation)
{
    return removal_json(((const Prune *)operation)->removal);
}

int prune_run(Prune *prune)
{
    static const OperationKind kind = {"build --prune",
                                       plan,
                                       .approve = was_approved,
                                       .is_current = is_current,
                                       .conclude = conclude,
                                       .summary = summary,
                                       .records_are_changes = true};
    prune->operation.config = prune->manifest->config;
    return removal_has_work(prune->approved) ? operation_run(&prune->operation, &kind)
                                             : EXIT_SUCCESS;
}
