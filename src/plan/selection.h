/* selection.h: the words after --select. */
#pragma once

#include "compile/manifest.h"
#include "plan/plan.h"

/* Returns, by Model.index, which models the selectors name. Reports those that name nothing. */
bool *selection_resolve(Diags *diags, const Manifest *manifest, const Strings *selectors);

/* The same for tests and audits, where +NAME adds the models above, and NAME+ those below. */
bool *selection_resolve_graph(Diags *diags, const Manifest *manifest, const Strings *selectors,
                              bool allows_downstream);

/* Checks what can be checked without a warehouse: the combination of options and the selectors. */
bool plan_check_request(Diags *diags, const Manifest *manifest, const PlanRequest *request);

/* Whether the request reaches models of this mode. If it reaches both, it takes two plans. */
bool plan_request_has_mode(Arena *arena, const Manifest *manifest, const PlanRequest *request,
                           PipelineMode mode);
