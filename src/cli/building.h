/* building.h: what `stb plan`, `stb build` and `stb demo` share. */
#pragma once

#include "cli/options.h"
#include "clickhouse/client.h"
#include "plan/plan.h"

extern const Option plan_options[];

/* Checks the options against the project. Reports and returns false if they are refused. */
bool building_request(Invocation *call, const Manifest *manifest, PlanRequest *request);

/* Plans, asks, builds and prints, as the options say. Returns the exit code. */
int building_run(Invocation *call, const Manifest *manifest, Client *client,
                 const PlanRequest *request, int64_t compile_ms);
