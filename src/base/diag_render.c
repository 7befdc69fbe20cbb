/* How a finding looks on a terminal. */
#include "base/diag.h"
#include "base/term.h"
#include "base/text.h"

#include <string.h>

/* A long line is clipped to this many bytes on either side of the finding's start. */
enum { EXCERPT_REACH = 100 };

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The part of the line around the start of `span` that is shown. */
static Span visible_line(Span span)
{
    const char *text = span.document->text;
    uint32_t start = span.start, end = span.start;
    while (start > 0 && text[start - 1] != '\n' &&
           (span.start - start < EXCERPT_REACH || is_continuation(text[start])))
        start--;
    while (text[end] && text[end] != '\n' &&
           (end - start < 2 * EXCERPT_REACH || is_continuation(text[end])))
        end++;
    return (Span){span.document, start, end};
}

/* Appends the bytes [start, end) of the line, with tabs as spaces, and returns their width. */
static size_t put_source(Buf *out, Span line, uint32_t start, uint32_t end)
{
    char *part = span_text(out->arena, (Span){line.document, start, end});
    const char *shown = term_printable(out->arena, text_replace(out->arena, part, "\t", "    "));
    buf_add(out, shown);
    return utf8_count(shown, strlen(shown));
}

static void put_excerpt(Buf *out, Span span, Style style, bool colour)
{
    const char *text = span.document->text;
    Span line = visible_line(span);
    uint32_t marked_end = span.end < line.end ? span.end : line.end;
    const char *number = text_format(out->arena, "%3zu", span_position(span).line);
    const char *opening = line.start > 0 && text[line.start - 1] != '\n' ? "..." : "";

    buf_printf(out, "%s | %s", number, opening);
    size_t indent = strlen(opening) + put_source(out, line, line.start, span.start);
    size_t width = put_source(out, line, span.start, marked_end);
    put_source(out, line, marked_end, line.end);
    buf_add(out, text[line.end] && text[line.end] != '\n' ? "...\n" : "\n");

    Buf caret = {.arena = out->arena};
    buf_byte(&caret, '^');
    buf_repeat(&caret, "~", width > 1 ? width - 1 : 0);
    buf_printf(out, "%*s | %*s", (int)strlen(number), "", (int)indent, "");
    term_paint(out, colour, style, buf_text(&caret));
    buf_byte(out, '\n');
}

static void put_place(Buf *out, Span span, const char *path, bool colour)
{
    if (span.document) {
        Position at = span_position(span);
        path = text_format(out->arena, "%s:%zu:%zu", span.document->path, at.line, at.column);
    }
    if (!path)
        return;
    term_paint(out, colour, STYLE_BOLD, term_printable(out->arena, path));
    buf_add(out, ": ");
}

static void put_labelled(Buf *out, const char *label, Style style, const char *text, bool colour)
{
    term_paint(out, colour, style, label);
    buf_printf(out, " %s", term_printable(out->arena, text));
}

void diag_render(Buf *out, const Diag *diag, bool colour)
{
    bool is_error = diag->severity == SEVERITY_ERROR;
    Style style = is_error ? STYLE_RED : STYLE_YELLOW;
    put_place(out, diag->span, diag->path, colour);
    put_labelled(out, is_error ? "error:" : "warning:", style, diag->message, colour);
    if (diag->code)
        term_paint(out, colour, STYLE_DIM, text_format(out->arena, " [%s]", diag->code));
    buf_byte(out, '\n');
    if (diag->span.document)
        put_excerpt(out, diag->span, style, colour);

    EACH(i, diag->notes) {
        const DiagNote *note = &diag->notes.items[i];
        put_place(out, note->span, NULL, colour);
        put_labelled(out, "note:", STYLE_CYAN, note->message, colour);
        buf_byte(out, '\n');
        if (note->span.document)
            put_excerpt(out, note->span, STYLE_CYAN, colour);
    }
    if (diag->hint) {
        put_labelled(out, "hint:", STYLE_CYAN, diag->hint, colour);
        buf_byte(out, '\n');
    }
}
