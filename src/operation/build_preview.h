/* build_preview.h: the plans of all phases of a build, for `stb plan` and the Plan page. */
#pragma once

#include "clickhouse/client.h"
#include "plan/plan.h"
#include "plan/removal/removal.h"

typedef struct {
    const Plan *first, *second; /* the second is the direct one of a mixed build, or NULL */
    const Removal *prune;       /* NULL without --prune */
} BuildPreview;

/* `manifest` is from renames_prepare. Reports and returns all NULL if any phase is refused. */
BuildPreview build_preview(Client *client, Diags *diags, const Manifest *manifest,
                           PlanRequest request);
