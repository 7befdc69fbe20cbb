#include "operation/local_files.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "base/platform.h"
#include "base/text.h"
#include "clickhouse/codes.h"
#include "operation/compressed_file.h"
#include "plan/backfill/codes.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PARQUET_MARK "PAR1"

enum { MARK_SIZE = 4, START_SIZE = 16, LONGEST_LINE = 1 << 20, LARGEST_FOOTER = 64 << 20 };

static bool report_unreadable(Diags *diags, const char *path, const char *reason)
{
    diag_error(diags, CODE_FILE_UNREADABLE, NOWHERE, "could not read '%s': %s", path, reason);
    return false;
}

/* Appends up to `length` bytes. */
static bool read_range(Diags *diags, const HistoryFile *file, int64_t from, size_t length, Buf *out)
{
    int descriptor = open(file->upload.path, O_RDONLY | O_CLOEXEC);
    char *bytes = arena_alloc(out->arena, length);
    ssize_t got = descriptor < 0 ? -1 : pread(descriptor, bytes, length, from);
    if (got < 0)
        report_unreadable(diags, file->name, strerror(errno));
    else
        buf_bytes(out, bytes, (size_t)got);
    if (descriptor >= 0)
        close(descriptor);
    return got >= 0;
}

static bool examine(Diags *diags, const BackfillRequest *request, HistoryFile *file)
{
    const char *path = file->upload.path;
    struct stat status;
    if (stat(path, &status) != 0)
        return report_unreadable(diags, path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return report_unreadable(diags, path,
                                 S_ISDIR(status.st_mode)
                                     ? "it is a folder; name its files with a glob in quotes"
                                     : "it is not a regular file, and stb has to read it twice");
    file->upload.size = status.st_size;
    file->modified_ns = platform_modified_ns(&status);
    if (status.st_size == 0) {
        file->state = FILE_HAS_NONE;
        return true;
    }
    Buf start = {.arena = diags->arena};
    if (!read_range(diags, file, 0, START_SIZE, &start) ||
        !history_file_identify(diags, file, request->format, &start))
        return false;
    const char *hash = hash_file(diags->arena, path);
    if (!hash)
        return report_unreadable(diags, path, strerror(errno));
    file->signature = text_format(diags->arena, "sha256:%s", hash);
    return true;
}

bool local_files_find(Diags *diags, const BackfillRequest *request, HistoryFiles *files)
{
    Arena *arena = diags->arena;
    const char *pattern = request->location.shown;
    Strings paths = {0};
    glob_t matches = {0};
    if (!path_exists(pattern) && glob(pattern, GLOB_BRACE, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++)
            PUSH(arena, paths, text_copy(arena, matches.gl_pathv[i]));
    }
    globfree(&matches);
    if (paths.count == 0)
        PUSH(arena, paths, pattern);
    EACH(i, paths) {
        HistoryFile *file = NEW(arena, HistoryFile);
        *file = (HistoryFile){paths.items[i], .upload.path = paths.items[i]};
        if (!examine(diags, request, file))
            return false;
        if (interrupt_requested()) {
            diag_error(diags, CODE_INTERRUPTED, NOWHERE, "the backfill was interrupted");
            return false;
        }
        PUSH(arena, *files, file);
    }
    return true;
}

static bool has_open_quote(Diags *diags, const HistoryFile *file)
{
    enum { PIECE = 1 << 20 };
    bool is_open = false;
    for (int64_t from = 0; from < file->upload.size; from += PIECE) {
        Arena scratch = {0};
        Buf piece = {.arena = &scratch};
        read_range(diags, file, from, PIECE, &piece);
        for (const char *quote = buf_text(&piece); (quote = strchr(quote, '"')); quote++)
            is_open = !is_open;
        arena_free(&scratch);
    }
    return is_open;
}

/* JSON that is cut off within a row does not parse, but the last cell of CSV does. */
bool local_file_check_end(Diags *diags, const HistoryFile *file)
{
    if (frames_need_check(file->upload.encoding) && !frames_are_whole(&file->upload))
        return report_unreadable(diags, file->name, "its compressed data is cut off or damaged");
    if (file->upload.encoding || file->format != FILE_CSV)
        return true;
    Buf last = {.arena = diags->arena};
    if (!read_range(diags, file, file->upload.size - 1, 1, &last))
        return false;
    if (strpbrk(buf_text(&last), "\r\n"))
        return true;
    if (has_open_quote(diags, file))
        return report_unreadable(
            diags, file->name,
            "it is cut off inside a quoted cell; if it is whole, end it with a line break");
    diag_warning(diags, CODE_MAY_BE_CUT_OFF, NOWHERE,
                 "'%s' does not end in a line break, so it may be cut off", file->name);
    return true;
}

const char *local_file_first_line(Diags *diags, const HistoryFile *file)
{
    Arena scratch = {0};
    Buf start = {.arena = &scratch};
    const char *line =
        read_range(diags, file, 0, LONGEST_LINE, &start)
            ? text_copy_bytes(diags->arena, buf_text(&start), strcspn(buf_text(&start), "\r\n"))
            : NULL;
    arena_free(&scratch);
    return line;
}

/* A file ends in its description, the length of that in four bytes, and the mark. */
bool local_file_footer(Diags *diags, const HistoryFile *file, Buf *out)
{
    enum { TAIL_SIZE = 4 + MARK_SIZE };
    int64_t size = file->upload.size, length = 0;
    Buf tail = {.arena = out->arena};
    if (size > TAIL_SIZE && !read_range(diags, file, size - TAIL_SIZE, TAIL_SIZE, &tail))
        return false;
    bool is_marked = tail.length == TAIL_SIZE && text_equal(tail.data + 4, PARQUET_MARK);
    for (int i = 3; is_marked && i >= 0; i--)
        length = length * 256 + (unsigned char)tail.data[i];
    if (!is_marked || length + TAIL_SIZE + MARK_SIZE > size)
        return report_unreadable(diags, file->name,
                                 "it lacks the end of a Parquet file, so it seems to be cut off");
    if (length > LARGEST_FOOTER)
        return report_unreadable(diags, file->name, "its footer is over 64 MiB; load it by a URL");
    buf_add(out, PARQUET_MARK);
    return read_range(diags, file, size - TAIL_SIZE - length, (size_t)length + TAIL_SIZE, out);
}

bool local_file_is_unchanged(Diags *diags, const HistoryFile *file)
{
    struct stat status;
    if (stat(file->upload.path, &status) == 0 && status.st_size == file->upload.size &&
        platform_modified_ns(&status) == file->modified_ns)
        return true;
    diag_hint(diag_error(diags, CODE_FILE_CHANGED, NOWHERE, "'%s' has changed since it was found",
                         file->name),
              "wait until it has been written, then run the command again");
    return false;
}
