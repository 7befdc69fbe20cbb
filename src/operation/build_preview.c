#include "operation/build_preview.h"

#include "operation/build_request.h"
#include "operation/preview.h"
#include "operation/prune.h"

BuildPreview build_preview(Client *client, Diags *diags, const Manifest *manifest,
                           PlanRequest request)
{
    request.is_embedded = client_connection(client)->embedded;
    const Plan *first = preview_plan(client, diags, manifest, &request, NULL), *second = NULL;
    if (!first)
        return (BuildPreview){0};
    if (build_is_mixed(diags->arena, manifest, &request)) {
        build_request_for_mode(&request, MODE_DIRECT);
        if (!(second = preview_plan(client, diags, manifest, &request, NULL)))
            return (BuildPreview){0};
    }
    const Removal *prune =
        request.prunes ? prune_preview(client, diags, second ? second : first) : NULL;
    return request.prunes && !prune ? (BuildPreview){0} : (BuildPreview){first, second, prune};
}
