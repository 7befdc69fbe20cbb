/* gates.h: what a person has to say before a build may change anything. */
#pragma once

#include "cli/options.h"
#include "plan/plan.h"
#include "plan/removal/removal.h"

/* Asks a yes/no question. On a no it reports that `what` was not approved, and returns false.
 * The first is for a command without --auto-approve. */
bool gates_insist(Invocation *call, const char *question, const char *what);
bool gates_ask(Invocation *call, const char *question, const char *what);

/* Has `word` typed exactly, blanks and case included. Reports and returns false otherwise. */
bool gates_challenge(Invocation *call, const char *word);

/* Warns of the pipeline if it is protected. */
void gates_warn_of_protection(Invocation *call, const Pipeline *pipeline);

/* Whether the build would change anything. Either plan, and the prune, may be NULL. */
bool gates_have_question(const Plan *virtual, const Plan *direct, const Removal *prune);

/* One yes/no question for all of that; then each protected pipeline's value. Reports and returns
 * false unless all are passed. */
bool gates_pass(Invocation *call, const Plan *virtual, const Plan *direct, const Removal *prune);
