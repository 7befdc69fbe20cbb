/* swap_record.h: the steps of a swap as JSON, which a build stores on each node before it takes
 * them. Whoever cleans up after that build reads them back, so this is a stored format. */
#pragma once

#include "workflow/workflow.h"

/* The view that holds it, in its one cell. */
#define SWAP_RECORD "_streambuild_work_swap"

/* A run takes each step on all nodes before the next, but recovery takes a node at a time. It keeps
 * them together only at the steps with this verb, whose subject is a number from 1 to
 * SWAP_BARRIERS. */
#define SWAP_BARRIER "await_nodes"
enum { SWAP_BARRIERS = 2 };

/* Secrets are masked in it. */
const char *swap_record_write(const Workflow *workflow, const SwapStep *swap);

/* Adds the recorded swap to an empty workflow, and returns it; NULL if `text` is no such record.
 * Its statements are plain ones, attempts, tests, drains and fills. One whose text was masked has
 * the mask as its `secret_sql` too. */
const SwapStep *swap_record_read(Workflow *workflow, const char *text);
