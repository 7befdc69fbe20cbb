#include "base/repository.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const char *find_root(Arena *arena, const char *folder)
{
    const char *variable = getenv("GITHUB_WORKSPACE");
    const char *workspace = variable ? path_resolve(arena, variable) : NULL;
    for (const char *above = folder;; above = path_parent(arena, above)) {
        if (path_exists(path_join(arena, above, ".git")) || text_equal(above, workspace))
            return above;
        if (text_equal(above, "/"))
            return folder;
    }
}

RepositoryPlace repository_place(Arena *arena, const char *folder)
{
    const char *root = find_root(arena, folder), *rest = folder + strlen(root);
    return (RepositoryPlace){root, rest + (*rest == '/')};
}
