/* next_steps.h: what to type after a command has written a project. */
#pragma once

#include "base/list.h"

/* Prints the heading, and the commands that lead into `folder` and install the engine, if needed.
 */
void next_steps_begin(Arena *arena, const char *folder);
