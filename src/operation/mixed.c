#include "operation/mixed.h"

#include "clickhouse/codes.h"
#include "execute/settings_check.h"
#include "operation/build_request.h"
#include "operation/preview.h"
#include "plan/cutover/staging.h"

#include <stdlib.h>

static bool approve_both(void *context, const Plan *virtual)
{
    MixedBuild *mixed = context;
    Client *client = mixed->direct.operation.client;
    Diags *diags = mixed->direct.operation.diags;
    PlanRequest request = virtual->request;
    build_request_for_mode(&request, MODE_DIRECT);
    mixed->approved = preview_plan(client, diags, virtual->project, &request, NULL);
    return mixed->approved &&
           settings_check_workflow(client, diags, &mixed->approved->workflow,
                                   &mixed->approved->catalog->topology) &&
           settings_check_limits(client, diags, mixed->approved) &&
           mixed->approve(mixed->context, virtual, mixed->approved);
}

/* The direct plan is made again, since the virtual run may have created a source that they share.
 * Its models and their gates depend on the project alone, unless missing upstreams were asked for.
 */
static bool was_approved(void *context, const Plan *direct)
{
    const MixedBuild *mixed = context;
    EACH(i, direct->entries) {
        const Model *model = direct->entries.items[i]->model;
        if (!mixed->approved->entry_of[model->index]) {
            diag_error(mixed->direct.operation.diags, CODE_CATALOG_CHANGED, NOWHERE,
                       "the direct phase would now rebuild '%s' too, which was not in its plan",
                       model->name);
            return false;
        }
    }
    return true;
}

int mixed_run(MixedBuild *mixed)
{
    mixed->virtual.request.mode = MODE_VIRTUAL;
    mixed->virtual.approve = approve_both;
    build_request_for_mode(&mixed->direct.request, MODE_DIRECT);
    mixed->direct.approve = was_approved;
    mixed->virtual.context = mixed->direct.context = mixed;

    int code = build_run(&mixed->virtual);
    if (code != EXIT_SUCCESS)
        return code;
    mixed->is_staged = true;
    if (mixed->staged)
        mixed->staged(mixed->context);
    code = build_run(&mixed->direct);
    const char *id = mixed->virtual.plan->staging->id;
    if (code != EXIT_SUCCESS && id)
        diag_hint(diag_warning(mixed->direct.operation.diags, CODE_STAGED_ALONE, NOWHERE,
                               "the direct phase did not succeed; deployment '%s' stays staged",
                               id),
                  "select only the direct pipelines for the next build, or it stages another");
    return code;
}
