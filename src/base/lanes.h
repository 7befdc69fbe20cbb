/* lanes.h: the same work on several threads at once. */
#pragma once

#include <stddef.h>

/* How many threads to give work that keeps a processor or the server busy. */
enum { LANES = 4 };

/* Calls `work` once for each item below `count`, on up to `threads` threads, and waits for all. */
void lanes_share(size_t count, size_t threads, void (*work)(size_t item, void *context),
                 void *context);
