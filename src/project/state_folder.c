#include "project/state_folder.h"

#include "base/file.h"

#include <sys/stat.h>

const char *state_folder(Arena *arena, const char *project_root, const char *name)
{
    return path_join(arena, path_join(arena, project_root, ".streambuild"), name);
}

bool state_folder_make(Arena *arena, const char *folder)
{
    const char *ignore = path_join(arena, path_parent(arena, folder), ".gitignore");
    return folder_make(folder) && chmod(folder, 0700) == 0 &&
           (path_exists(ignore) || file_write(ignore, "*\n", 2));
}
