/* lanes.h: the same work on several threads at once. */
#pragma once

#include <stddef.h>

enum { LANES = 4 };

/* Calls `work` for each of the LANES items of `size` bytes at `lanes`, and waits for all. */
void lanes_run(void *lanes, size_t size, void *(*work)(void *lane));

/* Calls `work` once for each item below `count`, on up to `threads` threads, and waits for all. */
void lanes_share(size_t count, size_t threads, void (*work)(size_t item, void *context),
                 void *context);
