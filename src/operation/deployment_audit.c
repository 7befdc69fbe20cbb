#include "operation/deployment_audit.h"

#include "operation/read_inventory.h"
#include "report/assessment_json.h"

int deployment_audit_run(Client *client, Diags *diags, const Manifest *manifest, const char *id,
                         const Assessment **assessment)
{
    RunLog run_log = run_log_open(diags, manifest->config, "deployment audit");
    const Inventory *inventory = inventory_read(client, diags, manifest->config);
    const Deployment *deployment = inventory ? inventory_find(inventory, diags, id) : NULL;
    run_log.catalog = inventory ? inventory->catalog : NULL;
    run_log.deployment_id = deployment ? deployment->id : NULL;
    *assessment =
        deployment ? assess_deployment(client, &run_log, manifest, inventory, deployment) : NULL;

    const Diag *error = diags_first_error(diags);
    Outcome outcome = *assessment ? OUTCOME_SUCCEEDED : outcome_of_stop(diags);
    RunEnd ending = {outcome, outcome_exit_code(outcome), error ? error->message : NULL,
                     .summary = *assessment ? assessment_json(*assessment) : NULL};
    run_log_close(&run_log, inventory && inventory->catalog->database_exists ? client : NULL,
                  &ending);
    return ending.exit_code;
}
