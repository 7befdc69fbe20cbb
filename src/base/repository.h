/* repository.h: where a folder lies in its git repository. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *root;   /* absolute */
    const char *inside; /* the way from there to the folder; "" if they are the same */
} RepositoryPlace;

/* `folder` is absolute and without links. The root is the nearest folder from there upward that has
 * a .git; else GitHub's workspace, which may have none, if it holds the folder; else the folder. */
RepositoryPlace repository_place(Arena *arena, const char *folder);
