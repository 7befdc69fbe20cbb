/* changing.h: what the commands share that show a plan, ask, and run a CatalogChange. */
#pragma once

#include "cli/options.h"
#include "operation/catalog_change.h"

/* --auto-approve and --json. */
extern const Option changing_options[];

typedef struct Changing Changing;

/* A command's own struct begins with this one. The command sets all but `approve` of `change`, and
 * the configuration of its operation. */
struct Changing {
    CatalogChange change;
    Invocation *call;
    const char *question, *noun; /* as gates_ask takes them */
    const char *(*preview)(const Changing *changing);
    const char *(*result)(const Changing *changing);
};

/* Connects, runs it and prints the result. Returns the exit code. */
int changing_run(Changing *changing);
