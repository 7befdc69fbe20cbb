/* The compiled files on disk. The folder may be any that the user names, with their own files in
 * it, so the only ones ever deleted are those that the last manifest lists. */
#include "report/target_dir.h"

#include "base/file.h"
#include "base/lanes.h"
#include "base/text.h"
#include "report/artifacts.h"
#include "report/codes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool report_failure(Diags *diags, const char *action, const char *path)
{
    diag_error(diags, CODE_TARGET_DIR, NOWHERE, "cannot %s %s: %s", action, path, strerror(errno));
    return false;
}

/* The array at "artifacts", or NULL. It comes first, so the megabytes after it are not parsed. */
static json_t *listed_artifacts(const Buf *manifest)
{
    static const char key[] = "\"artifacts\":";
    const char *at = manifest->data ? strstr(manifest->data, key) : NULL;
    return at ? json_loads(at + strlen(key), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

/* The list is only a file, and could say anything. */
static bool could_be_ours(const char *path)
{
    if (text_equal(path, "streambuild_dag.json") || text_equal(path, "sqltide_dag.json"))
        return true;
    return path && text_starts_with(path, "compiled/") && text_ends_with(path, ".sql") &&
           !strstr(path, "/../");
}

/* Removes the file and the folders that this leaves empty, unless a link leads out of `folder`. */
static bool remove_stale(Diags *diags, Arena *scratch, const char *folder, const char *stale)
{
    const char *path = path_join(scratch, folder, stale), *parent = path_parent(scratch, path);
    if (!text_equal(path_resolve(scratch, parent), parent) || path_is_folder(path))
        return true;
    if (unlink(path) != 0 && errno != ENOENT)
        return report_failure(diags, "remove", path);
    while (strlen(parent) > strlen(folder) && rmdir(parent) == 0)
        parent = path_parent(scratch, parent);
    return true;
}

static bool remove_all_stale(Diags *diags, Arena *scratch, const char *folder, const Buf *previous,
                             const Artifacts *artifacts)
{
    Map current = {.arena = scratch};
    EACH(i, *artifacts)
        map_put(&current, artifacts->items[i].path, artifacts);
    json_t *listed = listed_artifacts(previous);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(listed); i++) {
        const char *path = json_string_value(json_array_get(listed, i));
        if (could_be_ours(path) && !map_get(&current, path))
            ok = remove_stale(diags, scratch, folder, path);
    }
    json_decref(listed);
    return ok;
}

static bool clear_previous(Diags *diags, const char *folder, bool is_default,
                           const Artifacts *artifacts)
{
    Arena scratch = {0};
    const char *path = path_join(&scratch, folder, MANIFEST_FILE);
    Buf previous = {.arena = &scratch};
    bool ok = !file_read(&previous, path, SIZE_MAX) || is_default ||
              strstr(buf_text(&previous), "\"manifest_version\": 1,");
    if (!ok)
        diag_hint(diag_error(diags, CODE_TARGET_DIR, NOWHERE,
                             "%s is not one that stb wrote, and would be overwritten", path),
                  "choose another --target-dir");
    ok = ok && remove_all_stale(diags, &scratch, folder, &previous, artifacts);
    arena_free(&scratch);
    return ok;
}

/* Also removes the files that only the previous manifest lists. */
static bool write_manifest(Diags *diags, const Manifest *manifest, const char *folder,
                           bool is_default, const Artifacts *artifacts)
{
    Arena scratch = {0};
    const char *path = path_join(&scratch, folder, MANIFEST_FILE);
    const char *text = artifact_manifest_json(&scratch, manifest, artifacts);
    bool ok = file_holds(path, text) ||
              (clear_previous(diags, folder, is_default, artifacts) &&
               (file_replace(path, text, 0666) || report_failure(diags, "write", path)));
    arena_free(&scratch);
    return ok;
}

/* A file that is right already keeps its time stamp, and costs no write. */
static bool write_if_changed(const char *path, const char *text)
{
    if (file_holds(path, text))
        return true;
    /* Replacing, unlike overwriting, does not follow a link or wait on a pipe. */
    return errno == ENOENT ? file_write(path, text, strlen(text)) : file_replace(path, text, 0666);
}

/* One thread's share of the files. They are neighbours, so threads seldom wait for one folder. */
typedef struct {
    const Manifest *manifest;
    const char *folder;
    const Artifact *next, *end; /* `next` stays at a file that cannot be written */
    int reason;                 /* and this is the errno */
} Share;

static void write_share(size_t item, void *shares)
{
    Share *share = (Share *)shares + item;
    Arena scratch = {0};
    for (; share->next < share->end; share->next++) {
        const char *path = path_join(&scratch, share->folder, share->next->path);
        if (!write_if_changed(path, artifact_text(&scratch, share->manifest, share->next))) {
            share->reason = errno;
            break;
        }
        arena_clear(&scratch);
    }
    arena_free(&scratch);
}

/* Writes all but the first of `artifacts`, which is the manifest. */
static bool write_others(Diags *diags, const Manifest *manifest, const char *folder,
                         const Artifacts *artifacts)
{
    const Artifact *first = artifacts->items + 1;
    size_t count = artifacts->count - 1;
    Share shares[LANES];
    for (size_t i = 0; i < LANES; i++)
        shares[i] = (Share){manifest, folder, .next = first + count * i / LANES,
                            .end = first + count * (i + 1) / LANES};
    lanes_share(LANES, LANES, write_share, shares);
    for (const Share *share = shares; share < shares + LANES; share++) {
        if (share->next < share->end) {
            const char *path = path_join(diags->arena, folder, share->next->path);
            errno = share->reason;
            return report_failure(diags, "write", path);
        }
    }
    return true;
}

const char *target_dir_write(Diags *diags, const Manifest *manifest, const char *target_dir)
{
    Arena *arena = diags->arena;
    const char *wanted =
        target_dir ? target_dir : path_join(arena, manifest->config->root, "target");
    const char *folder = folder_make(wanted) ? path_resolve(arena, wanted) : NULL;
    if (!folder) {
        report_failure(diags, "create the folder", wanted);
        return NULL;
    }
    Artifacts artifacts = artifacts_list(arena, manifest);
    /* The manifest is first, so that even an interrupted run leaves a list of what it wrote. */
    bool ok = write_manifest(diags, manifest, folder, !target_dir, &artifacts) &&
              write_others(diags, manifest, folder, &artifacts);
    return ok ? folder : NULL;
}
