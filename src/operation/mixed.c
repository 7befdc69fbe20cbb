#include "operation/mixed.h"

#include "base/text.h"
#include "clickhouse/codes.h"
#include "execute/settings_check.h"
#include "operation/build_request.h"
#include "operation/preview.h"
#include "plan/cutover/staging.h"
#include "plan/digest.h"

#include <stdlib.h>
#include <string.h>

/* One digest for each phase. */
const char *mixed_digest(const Plan *first, const Plan *direct, const char *asked_id)
{
    return text_format(first->arena, "%s%s", digest_of_build(first, first->catalog, asked_id),
                       direct ? digest_of_build(direct, direct->catalog, NULL) : "");
}

static void share_out_digest(MixedBuild *mixed)
{
    const char *both = mixed->virtual.operation.approved;
    if (!both)
        return;
    size_t length = strnlen(both, DIGEST_LENGTH);
    mixed->virtual.operation.approved = text_copy_bytes(mixed->virtual.operation.diags->arena, both,
                                                        length);
    mixed->direct.operation.approved = both + length;
}

/* Its steps are compared before the virtual phase starts. That may change them by creating a
 * source, so under its own lock the direct phase is held to its models. */
static bool direct_is_as_approved(MixedBuild *mixed)
{
    const Plan *plan = mixed->approved;
    const char *approved = mixed->direct.operation.approved;
    if (!approved)
        return true;
    mixed->direct.follows_staging = true;
    mixed->direct.operation.approved = digest_of_models(plan);
    return operation_check_digest(&mixed->virtual.operation, approved,
                                  digest_of_build(plan, plan->catalog, NULL));
}

static bool approve_both(void *context, const Plan *virtual)
{
    MixedBuild *mixed = context;
    Client *client = mixed->direct.operation.client;
    Diags *diags = mixed->direct.operation.diags;
    PlanRequest request = virtual->request;
    build_request_for_mode(&request, MODE_DIRECT);
    mixed->approved = preview_plan(client, diags, virtual->project, &request, NULL);
    return mixed->approved && direct_is_as_approved(mixed) &&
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
    share_out_digest(mixed);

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
