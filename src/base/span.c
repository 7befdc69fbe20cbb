#include "base/span.h"

#include "base/text.h"

#include <string.h>

enum { MILESTONE_BYTES = 4096 };

/* The position of `to`, given that of `from`. */
static Position advance(Position position, const char *from, const char *to)
{
    for (const char *newline; (newline = memchr(from, '\n', (size_t)(to - from)));) {
        from = newline + 1;
        position = (Position){position.line + 1, 1};
    }
    position.column += utf8_count(from, (size_t)(to - from));
    return position;
}

Document *document_new(Arena *arena, const char *path, const char *text)
{
    Document *document = NEW(arena, Document);
    *document = (Document){.path = path, .text = text, .length = strlen(text)};
    Position position = {1, 1};
    for (size_t end = MILESTONE_BYTES; end <= document->length; end += MILESTONE_BYTES) {
        position = advance(position, text + end - MILESTONE_BYTES, text + end);
        PUSH(arena, document->milestones, position);
    }
    return document;
}

Span span_whole(const Document *document)
{
    return (Span){document, 0, (uint32_t)document->length};
}

Span span_of_text(Arena *arena, const char *text)
{
    return span_whole(document_new(arena, "", text));
}

Span span_cover(Span first, Span last)
{
    return (Span){first.document, first.start, last.end};
}

char *span_text(Arena *arena, Span span)
{
    return text_copy_bytes(arena, span.document->text + span.start, span.end - span.start);
}

/* The last piece that starts at or before `offset`. */
static const Piece *piece_at(const Document *document, uint32_t offset)
{
    size_t low = 0, high = document->pieces.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (document->pieces.items[middle].start <= offset)
            low = middle;
        else
            high = middle;
    }
    return &document->pieces.items[low];
}

static Span origin_of(Span span)
{
    const Piece *first = piece_at(span.document, span.start);
    const Piece *last = span.end > span.start ? piece_at(span.document, span.end - 1) : first;
    Span origin = first->origin;
    if (first->is_copy)
        origin.start += span.start - first->start;
    uint32_t end = last->is_copy ? last->origin.start + (span.end - last->start) : last->origin.end;
    if (last->origin.document == origin.document && end >= origin.start)
        origin.end = end;
    return origin;
}

Span span_authored(Span span)
{
    while (span.document && span.document->pieces.count > 0)
        span = origin_of(span);
    return span;
}

Position span_position(Span span)
{
    const Document *document = span.document;
    size_t passed = document->milestones.count ? span.start / MILESTONE_BYTES : 0;
    return advance(passed ? document->milestones.items[passed - 1] : (Position){1, 1},
                   document->text + passed * MILESTONE_BYTES, document->text + span.start);
}

static void add_piece(Splice *splice, Span origin, bool is_copy)
{
    if (!splice->document.path && origin.document)
        splice->document.path = origin.document->path;
    Piece piece = {(uint32_t)splice->text.length, origin, is_copy};
    PUSH(splice->text.arena, splice->document.pieces, piece);
}

void splice_copy(Splice *splice, Span origin)
{
    add_piece(splice, origin, true);
    buf_bytes(&splice->text, origin.document->text + origin.start, origin.end - origin.start);
}

void splice_replace(Splice *splice, Span origin, const char *text)
{
    add_piece(splice, origin, false);
    buf_add(&splice->text, text);
}

Document *splice_finish(Splice *splice)
{
    Document *document = NEW(splice->text.arena, Document);
    *document = splice->document;
    document->text = buf_text(&splice->text);
    document->length = splice->text.length;
    return document;
}
