#include "base/file.h"

#include "base/environment.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *path_join(Arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/' || !folder[0])
        return text_copy(arena, name);
    Buf path = {.arena = arena};
    buf_reserve(&path, strlen(folder) + 1 + strlen(name));
    buf_add(&path, folder);
    buf_add(&path, text_ends_with(folder, "/") ? "" : "/");
    buf_add(&path, name);
    return buf_text(&path);
}

char *path_parent(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return text_copy(arena, ".");
    return text_copy_bytes(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_stem(Arena *arena, const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');
    return text_copy_bytes(arena, name, dot ? (size_t)(dot - name) : strlen(name));
}

char *path_resolve(Arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? text_copy(arena, resolved) : NULL;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool path_remove(const char *path)
{
    return nftw(path, remove_entry, 32, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}

/* Closes a descriptor and returns `ok` and'ed with the result, keeping the first errno. */
static bool close_after(int descriptor, bool ok)
{
    int reason = errno;
    bool closed = close(descriptor) == 0;
    if (!ok)
        errno = reason;
    return ok && closed;
}

bool descriptor_read(Buf *out, int descriptor)
{
    for (;;) {
        char chunk[16384];
        ssize_t length = read(descriptor, chunk, sizeof chunk);
        if (length > 0)
            buf_bytes(out, chunk, (size_t)length);
        else if (length == 0 || errno != EINTR)
            return length == 0;
    }
}

bool descriptor_write(int descriptor, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, length - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

static bool read_regular(Buf *out, int descriptor, size_t limit)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size > limit) {
        errno = S_ISREG(status.st_mode) ? EFBIG : S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    buf_reserve(out, (size_t)status.st_size);
    return descriptor_read(out, descriptor);
}

/* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
static int open_to_read(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool file_read(Buf *out, const char *path, size_t limit)
{
    int descriptor = open_to_read(path);
    return descriptor >= 0 && close_after(descriptor, read_regular(out, descriptor, limit));
}

static bool descriptor_holds(int descriptor, const char *text)
{
    struct stat status;
    size_t left = strlen(text);
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        (size_t)status.st_size != left)
        return false;
    while (left > 0) {
        char chunk[16384];
        ssize_t length = read(descriptor, chunk, left < sizeof chunk ? left : sizeof chunk);
        if (length <= 0 || memcmp(chunk, text, (size_t)length) != 0)
            return false;
        text += length;
        left -= (size_t)length;
    }
    return true;
}

bool file_holds(const char *path, const char *text)
{
    errno = 0;
    int descriptor = open_to_read(path);
    return descriptor >= 0 && close_after(descriptor, descriptor_holds(descriptor, text));
}

static bool make_parent(const char *path)
{
    Arena scratch = {0};
    const char *parent = path_parent(&scratch, path);
    bool made = strcmp(parent, path) != 0 && folder_make(parent);
    arena_free(&scratch);
    return made;
}

bool folder_make(const char *path)
{
    if (mkdir(path, 0777) == 0 || (errno == ENOENT && make_parent(path) && mkdir(path, 0777) == 0))
        return true;
    return errno == EEXIST && path_is_folder(path);
}

static bool write_with_mode(const char *path, const void *bytes, size_t length, mode_t mode)
{
    int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    int descriptor = open(path, flags, mode);
    if (descriptor < 0 && errno == ENOENT && make_parent(path))
        descriptor = open(path, flags, mode);
    return descriptor >= 0 && close_after(descriptor, descriptor_write(descriptor, bytes, length));
}

bool file_write(const char *path, const void *bytes, size_t length)
{
    return write_with_mode(path, bytes, length, 0666);
}

bool file_replace(const char *path, const char *text, mode_t mode)
{
    Arena scratch = {0};
    const char *draft = text_format(&scratch, "%s.%ld.new", path, (long)getpid());
    bool ok = write_with_mode(draft, text, strlen(text), mode) && rename(draft, path) == 0;
    int reason = errno;
    if (!ok)
        unlink(draft);
    arena_free(&scratch);
    errno = reason;
    return ok;
}

char *folder_make_unique(Arena *arena, const char *prefix)
{
    return make_parent(prefix) ? mkdtemp(text_format(arena, "%sXXXXXX", prefix)) : NULL;
}

char *folder_make_temporary(Arena *arena, const char *prefix)
{
    const char *chosen = environment_value("TMPDIR");
    const char *parent = path_resolve(arena, chosen ? chosen : "/tmp");
    return parent ? folder_make_unique(arena, path_join(arena, parent, prefix)) : NULL;
}

bool folder_list(Arena *arena, const char *path, Strings *names)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            PUSH(arena, *names, text_copy(arena, entry->d_name));
    }
    closedir(folder);
    strings_sort(names);
    return true;
}
