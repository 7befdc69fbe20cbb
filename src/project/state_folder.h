/* state_folder.h: the folders in a project's .streambuild/, which only their user may read and git
 * ignores. */
#pragma once

#include "base/arena.h"

const char *state_folder(Arena *arena, const char *project_root, const char *name);

/* Creates such a folder, unless it exists. False leaves the reason in errno. */
bool state_folder_make(Arena *arena, const char *folder);
