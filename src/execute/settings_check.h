/* settings_check.h: a run must not start if the user's settings would spoil it, or stop it halfway.
 * Each function reports its findings, changes nothing, and returns false to refuse. */
#pragma once

#include "clickhouse/client.h"
#include "plan/plan.h"

/* Has every node accept each distinct set of settings that the workflow will send. */
bool settings_check_workflow(Client *client, Diags *diags, const Workflow *workflow,
                             const Topology *topology);

/* Whether a build's replays fit the user's limits. */
bool settings_check_limits(Client *client, Diags *diags, const Plan *plan);

/* For a plan, which needs no more than a read-only user: refuses models whose own settings cut
 * their rows short, and adds warnings about the user's profile. */
bool settings_review_plan(Client *client, Diags *diags, Plan *plan);

/* Where no plan carries that warning: says so if the answers until now may have been cut short. */
void settings_warn_of_risk(Client *client, Diags *diags);
