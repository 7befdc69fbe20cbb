/* query_wait.h: letting the running queries end before a name that they may look up goes. */
#pragma once

#include "plan/plan.h"

/* Waits on every node, for at most `seconds`. `which` is a condition on system.processes. */
void add_wait_for_queries(Plan *plan, const char *verb, Sql which, int seconds);
