#include "project/files.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "project/codes.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

Diag *diag_about(const char *path, Diag *diag)
{
    diag->path = path;
    return diag;
}

/* The name of the wide encoding that the bytes seem to be in, or NULL. Without a byte order mark,
 * the zero bytes beside an ASCII first character give it away. */
static const char *wide_encoding(const char *bytes, size_t length)
{
    if (length >= 4 && (!memcmp(bytes, "\xff\xfe\0\0", 4) || !memcmp(bytes, "\0\0\xfe\xff", 4)))
        return "UTF-32";
    if (length >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        return "UTF-16";
    bool alternates =
        length >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
    return alternates ? "UTF-16" : NULL;
}

static void normalise(Buf *bytes)
{
    char *text = buf_text(bytes);
    size_t from = 0, to = 0;
    while (text_starts_with(text + from, BYTE_ORDER_MARK))
        from += strlen(BYTE_ORDER_MARK);
    if (from == 0 && !memchr(text, '\r', bytes->length))
        return;
    for (; from < bytes->length; from++) {
        if (text[from] != '\r')
            text[to++] = text[from];
        else if (text[from + 1] != '\n')
            text[to++] = '\n';
    }
    buf_truncate(bytes, to);
}

/* The offset of the first NUL or invalid byte, or the length. */
static size_t valid_prefix(const char *text, size_t length)
{
    size_t at = 0;
    for (;;) {
        while ((signed char)text[at] > 0) /* ASCII */
            at++;
        size_t step = text[at] ? utf8_length(text + at, length - at) : 0;
        if (step == 0)
            return at;
        at += step;
    }
}

/* The line is not shown, since it may hold a password. */
static void report_bad_byte(Diags *diags, const char *path, const char *text, size_t offset)
{
    Document *document = document_new(diags->arena, path, text);
    Position at = span_position((Span){document, (uint32_t)offset, (uint32_t)offset});
    const char *place = text_format(diags->arena, "line %zu, column %zu", at.line, at.column);
    Diag *diag = text[offset] ? diag_error(diags, CODE_ENCODING, NOWHERE,
                                           "the file is not valid UTF-8: byte 0x%02X at %s",
                                           (unsigned char)text[offset], place)
                              : diag_error(diags, CODE_ENCODING, NOWHERE,
                                           "the file is not text: it has a NUL byte at %s", place);
    diag_hint(diag_about(path, diag), "save it as UTF-8%s",
              text[offset] ? "; it may be in Latin-1 or Windows-1252 now" : " text");
}

/* Changes `bytes` in place. */
static Document *decode(Diags *diags, const char *path, Buf *bytes)
{
    const char *encoding = wide_encoding(buf_text(bytes), bytes->length);
    if (encoding) {
        Diag *diag = diag_error(diags, CODE_ENCODING, NOWHERE, "the file is in %s", encoding);
        diag_hint(diag_about(path, diag), "save it as UTF-8");
        return NULL;
    }
    normalise(bytes);
    size_t valid = valid_prefix(bytes->data, bytes->length);
    if (valid < bytes->length) {
        report_bad_byte(diags, path, bytes->data, valid);
        return NULL;
    }
    Document *document = document_new(diags->arena, path, bytes->data);
    if (!text_starts_with(document->text, "```"))
        return document;
    diag_hint(diag_error(diags, CODE_ENCODING, (Span){document, 0, 3},
                         "the file starts with a Markdown code fence"),
              "remove the lines with ``` around the text");
    return NULL;
}

static void report_unreadable(Diags *diags, const char *path, const char *what)
{
    const char *reason = errno == EINVAL   ? "it is not a regular file"
                         : errno == ENOENT ? "it is a link to nothing"
                                           : strerror(errno);
    diag_about(path,
               diag_error(diags, CODE_UNREADABLE, NOWHERE, "cannot read the %s: %s", what, reason));
}

Document *files_read(Diags *diags, const char *root, const char *path)
{
    Buf bytes = {.arena = diags->arena};
    if (file_read(&bytes, path_join(diags->arena, root, path), FILE_SIZE_LIMIT))
        return decode(diags, path, &bytes);
    if (errno == EFBIG)
        diag_about(path, diag_error(diags, CODE_INPUT_LIMIT, NOWHERE,
                                    "the file is larger than the limit of %d MiB",
                                    FILE_SIZE_LIMIT >> 20));
    else
        report_unreadable(diags, path, "file");
    return NULL;
}

static bool is_left_out(const char *name)
{
    return name[0] == '.' || text_equal(name, "__pycache__");
}

typedef struct {
    Diags *diags;
    const char *root;
    Map seen; /* folders, by device and inode: links may lead to one twice, or in a circle */
    Strings paths;
} Walk;

static void walk_path(Walk *walk, const char *path, int depth)
{
    Arena *arena = walk->diags->arena;
    const char *full = path_join(arena, walk->root, path);
    struct stat status;
    if (stat(full, &status) != 0 || !S_ISDIR(status.st_mode)) {
        if (depth > 0)
            PUSH(arena, walk->paths, path);
        return;
    }
    const char *identity =
        text_format(arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    if (map_get(&walk->seen, identity))
        return;
    map_put(&walk->seen, identity, path);

    Strings names = {0};
    if (depth > FOLDER_DEPTH_LIMIT)
        diag_about(path, diag_error(walk->diags, CODE_INPUT_LIMIT, NOWHERE,
                                    "folders are nested more than %d deep", FOLDER_DEPTH_LIMIT));
    else if (!folder_list(arena, full, &names))
        report_unreadable(walk->diags, path, "folder");
    EACH(i, names) {
        if (!is_left_out(names.items[i]))
            walk_path(walk, path_join(arena, path, names.items[i]), depth + 1);
    }
}

Strings files_below(Diags *diags, const char *root, const char *folder)
{
    Walk walk = {.diags = diags, .root = root, .seen.arena = diags->arena};
    walk_path(&walk, folder, 0);
    return walk.paths;
}

Strings files_subfolders(Arena *arena, const char *root, const char *folder)
{
    const char *full = path_join(arena, root, folder);
    Strings names = {0}, folders = {0};
    folder_list(arena, full, &names);
    EACH(i, names) {
        if (!is_left_out(names.items[i]) && path_is_folder(path_join(arena, full, names.items[i])))
            PUSH(arena, folders, names.items[i]);
    }
    return folders;
}

bool files_match(Diags *diags, const char *path, const char *extension)
{
    const char *actual = strrchr(path, '.');
    if (!text_equal_any_case(actual, extension))
        return false;
    if (!text_equal(actual, extension)) {
        diag_about(path, diag_warning(diags, CODE_IGNORED_FILE, NOWHERE,
                                      "the file is ignored, because its name ends in '%s' and "
                                      "not '%s'",
                                      actual, extension));
        return false;
    }
    if (valid_prefix(path, strlen(path)) == strlen(path))
        return true;
    diag_about(path, diag_error(diags, CODE_ENCODING, NOWHERE, "the file's name is not UTF-8"));
    return false;
}
