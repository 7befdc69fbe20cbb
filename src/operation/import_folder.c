#include "operation/import_folder.h"

#include "base/file.h"
#include "base/text.h"
#include "import/codes.h"
#include "project/files.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool report_unwritten(Diags *diags, const char *path)
{
    diag_error(diags, CODE_IMPORT_FOLDER, NOWHERE, "could not write %s: %s", path, strerror(errno));
    return false;
}

static bool write_files(Diags *diags, const char *folder, const Import *import)
{
    EACH(i, import->files) {
        const char *path = path_join(diags->arena, folder, import->files.items[i].path);
        const char *text = import->files.items[i].text;
        if (!path_exists(path) && !file_write(path, text, strlen(text)))
            return report_unwritten(diags, path);
    }
    const char *pipelines = path_join(diags->arena, folder, "pipelines");
    return folder_make(pipelines) || report_unwritten(diags, pipelines);
}

/* Links what `from` has and `to` lacks, in each folder that both have. */
static bool link_the_rest(Arena *arena, const char *from, const char *to)
{
    Strings names = {0};
    bool is_linked = folder_list(arena, from, &names);
    for (size_t i = 0; is_linked && i < names.count; i++) {
        const char *old = path_join(arena, from, names.items[i]),
                   *new = path_join(arena, to, names.items[i]);
        if (!path_exists(new))
            is_linked = symlink(old, new) == 0;
        else if (path_is_folder(old) && path_is_folder(new))
            is_linked = link_the_rest(arena, old, new);
    }
    return is_linked;
}

const char *import_folder_stage(Diags *diags, const char *project, const Import *import)
{
    const char *folder = folder_make_temporary(diags->arena, "stb-import-");
    if (!folder) {
        report_unwritten(diags, "a temporary folder");
        return NULL;
    }
    if (write_files(diags, folder, import) &&
        (!project || link_the_rest(diags->arena, project, folder) ||
         report_unwritten(diags, folder)))
        return folder;
    path_remove(folder);
    return NULL;
}

static const char *find_obstacle(Arena *arena, const char *folder, const Import *import,
                                 bool is_new)
{
    static const char *const owned[] = {"pipelines", "sources", "seeds"};
    Map ours = {.arena = arena};
    EACH(i, import->files) {
        const ImportFile *file = &import->files.items[i];
        const char *path = path_join(arena, folder, file->path);
        Buf content = {.arena = arena};
        map_put(&ours, file->path, file);
        if (path_exists(path) && !(file_read(&content, path, FILE_SIZE_LIMIT) &&
                                   text_equal(buf_text(&content), file->text)))
            return path;
    }
    for (size_t i = 0; is_new && i < COUNT(owned); i++) {
        Strings paths = files_below(&(Diags){.arena = arena}, folder, owned[i]);
        EACH(j, paths) {
            if (!map_get(&ours, paths.items[j]))
                return path_join(arena, folder, paths.items[j]);
        }
    }
    return NULL;
}

bool import_folder_write(Diags *diags, const char *folder, const Import *import, bool is_new)
{
    const char *obstacle = find_obstacle(diags->arena, folder, import, is_new);
    if (obstacle)
        diag_hint(diag_error(diags, CODE_IMPORT_FOLDER, NOWHERE,
                             "%s already exists; nothing was written", obstacle),
                  "move it away, or name a new folder, as in 'stb import my_project'");
    return !obstacle && write_files(diags, folder, import);
}
