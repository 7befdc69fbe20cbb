#include "report/annotations.h"

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"

#include <string.h>

#define SPECIAL_IN_MESSAGE "%\r\n"
#define SPECIAL_IN_PROPERTY "%\r\n:,"

static void put_escaped(Buf *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            buf_printf(out, "%%%02X", (unsigned)*text);
        else
            buf_byte(out, *text);
    }
}

/* GitHub counts the last column in, and takes columns only within one line. */
static void put_lines(Buf *out, Span span)
{
    Position start = span_position(span);
    Position end = span_position((Span){span.document, span.end, span.end});
    buf_printf(out, ",line=%zu,endLine=%zu", start.line, end.line);
    if (start.line == end.line)
        buf_printf(out, ",col=%zu,endColumn=%zu", start.column,
                   end.column > start.column ? end.column - 1 : start.column);
}

static void put_opening(Buf *out, const char *level, const char *title, const char *folder,
                        const char *path, Span span)
{
    buf_printf(out, "::%s title=%s", level, title);
    if (path) {
        buf_add(out, ",file=");
        put_escaped(out, *folder ? path_join(out->arena, folder, path) : path, SPECIAL_IN_PROPERTY);
    }
    if (span.document)
        put_lines(out, span);
    buf_add(out, "::");
}

/* The message repeats the place, since a job's log shows nothing else of the command. */
void annotation_put_finding(Buf *out, const char *folder, const Diag *diag)
{
    put_opening(out, diag->severity == SEVERITY_ERROR ? "error" : "warning",
                diag->code ? diag->code : "stb", folder,
                diag->span.document ? diag->span.document->path : diag->path, diag->span);
    Buf text = {.arena = out->arena};
    diag_render(&text, diag, false);
    buf_truncate(&text, text.length - 1);
    put_escaped(out, buf_text(&text), SPECIAL_IN_MESSAGE);
    buf_byte(out, '\n');
}

void annotation_put_notice(Buf *out, const char *folder, Span span, const char *message)
{
    put_opening(out, "notice", "stb", folder, span.document->path, span);
    put_escaped(out, term_printable(out->arena, message), SPECIAL_IN_MESSAGE);
    buf_byte(out, '\n');
}
