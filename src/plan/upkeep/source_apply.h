/* source_apply.h: the plan that gives a Kafka source the consumer and the landing table's settings
 * that the project declares, also where no difference can be seen. Pure. */
#pragma once

#include "plan/plan.h"

typedef struct {
    const Source *source;
    Strings changed;          /* the consumer's settings that are seen to differ */
    Strings removed;          /* those that only the live one has */
    Strings landing_settings; /* that are altered */
    const Workflow *workflow;
} SourceUpdate;

/* Reports and returns NULL if it cannot be done. */
SourceUpdate *plan_source_update(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                                 const Source *source);
