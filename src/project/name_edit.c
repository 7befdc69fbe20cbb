#include "project/name_edit.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "project/codes.h"
#include "project/files.h"
#include "project/formats.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IDENTITY_KEY "consumer_group_identity"

/* In the kind of quotes that `sample` begins with, if they can hold it. A JSON string is a TOML
 * string too. */
static const char *toml_literal(Arena *arena, const char *text, const char *sample)
{
    return *sample == '\'' && !strpbrk(text, "'\r\n") ? text_format(arena, "'%s'", text)
                                                      : json_to_line(arena, json_text(text));
}

/* Where a place in the text that files_read gave is in the file's own bytes. */
static size_t place_in_file(const char *bytes, size_t place)
{
    static const char mark[] = "\xef\xbb\xbf";
    size_t at = 0;
    while (text_starts_with(bytes + at, mark))
        at += strlen(mark);
    for (; place > 0 && bytes[at]; place--)
        at += text_starts_with(bytes + at, "\r\n") ? 2 : 1;
    return at;
}

static const char *line_ending(const char *bytes)
{
    const char *first = strpbrk(bytes, "\r\n");
    return !first || *first == '\n' ? "\n" : first[1] == '\n' ? "\r\n" : "\r";
}

static const char *indentation(Arena *arena, Span key)
{
    const char *text = key.document->text;
    size_t start = key.start;
    while (start > 0 && strchr(" \t", text[start - 1]))
        start--;
    return text_copy_bytes(arena, text + start, key.start - start);
}

/* The identity gets the line after the name's, where it cannot be inside a table. */
static void edit_text(Arena *arena, NameEdit *edit, const Value *file, const Config *config,
                      const char *name)
{
    const Entry *entry = value_entry(file, "name");
    const char *bytes = edit->before;
    size_t start = place_in_file(bytes, entry->value->span.start);
    size_t end = place_in_file(bytes, entry->value->span.end);
    size_t line_end = end + strcspn(bytes + end, "\r\n");
    edit->name_literal = toml_literal(arena, name, bytes + start);
    Buf text = {.arena = arena};
    buf_printf(&text, "%.*s%s%.*s", (int)start, bytes, edit->name_literal, (int)(line_end - end),
               bytes + end);
    if (!value_entry(file, IDENTITY_KEY)) {
        edit->added_line = text_format(arena, IDENTITY_KEY " = %s",
                                       toml_literal(arena, config->name, bytes + start));
        buf_printf(&text, "%s%s%s", line_ending(bytes[line_end] ? bytes + line_end : bytes),
                   indentation(arena, entry->key_span), edit->added_line);
    }
    buf_add(&text, bytes + line_end);
    edit->after = buf_text(&text);
}

static bool refuse(Diags *diags, const char *path, const char *reason)
{
    diag_about(path,
               diag_error(diags, CODE_UNREADABLE, NOWHERE, "cannot edit the file: %s", reason));
    return false;
}

/* The file behind any link, and its bytes. Reports and returns NULL unless it can be replaced. */
static const char *open_for_edit(Diags *diags, const Config *config, const char *path, Buf *bytes)
{
    const char *real = path_resolve(diags->arena, path_join(diags->arena, config->root, path));
    if (real && file_read(bytes, real, FILE_SIZE_LIMIT) && access(real, W_OK) == 0 &&
        access(path_parent(diags->arena, real), W_OK) == 0)
        return real;
    refuse(diags, path, strerror(errno));
    return NULL;
}

const NameEdit *name_edit_prepare(Diags *diags, const Config *config, const char *name)
{
    Arena *arena = diags->arena;
    NameEdit *edit = NEW(arena, NameEdit);
    Buf bytes = {.arena = arena};
    edit->path = text_format(arena, "%s_project.toml", config->tool);
    const Document *document = open_for_edit(diags, config, edit->path, &bytes)
                                   ? files_read(diags, config->root, edit->path)
                                   : NULL;
    const Value *file = document ? toml_parse(diags, document) : NULL;
    if (!file)
        return NULL;
    if (!value_is_scalar(value_at(file, "name"))) {
        refuse(diags, edit->path, "it no longer has a 'name'");
        return NULL;
    }
    edit->before = buf_text(&bytes);
    edit_text(arena, edit, file, config, name);
    return edit;
}

bool name_edit_apply(Diags *diags, const Config *config, const NameEdit *edit)
{
    Buf bytes = {.arena = diags->arena};
    const char *real = open_for_edit(diags, config, edit->path, &bytes);
    if (!real)
        return false;
    if (!text_equal(buf_text(&bytes), edit->before))
        return refuse(diags, edit->path, "it has changed since it was read");
    struct stat status;
    return (stat(real, &status) == 0 && file_replace(real, edit->after, status.st_mode & 0777)) ||
           refuse(diags, edit->path, strerror(errno));
}
