/* outside_needs.h: what a project needs on another machine, such as a CI server's. It reads the
 * files as they are written and leaves out the local one, so it needs no variable to be set here.
 */
#pragma once

#include "base/diag.h"

typedef struct {
    const char *target;
    bool is_embedded;    /* that target has no server */
    Strings environment; /* the variables that its settings and the sources read, sorted */
} OutsideNeeds;

/* Without a `target` it takes the production one, else one with a server, else the default.
 * Reports and returns false if a file cannot be read or there is no such target. */
bool outside_needs_read(Diags *diags, const char *root, const char *target, OutsideNeeds *needs);
