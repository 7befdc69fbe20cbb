/* span.h: texts that we parse, and places in them. Places are byte ranges; lines and columns are
 * worked out only when printing. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

typedef struct Document Document;

/* The bytes [start, end) of a document. A zeroed span means "nowhere". */
typedef struct {
    const Document *document;
    uint32_t start, end;
} Span;

typedef LIST(Span) Spans;

/* Both count from 1, the column in characters. */
typedef struct {
    size_t line, column;
} Position;

/* Says where the bytes of a derived document came from, from `start` up to the next piece. */
typedef struct {
    uint32_t start;
    Span origin;
    bool is_copy; /* byte for byte; otherwise all of them stand for the whole of `origin` */
} Piece;

/* A user's file, or text derived from one (by expanding macros, say), which has pieces. */
struct Document {
    const char *path; /* as messages show it: relative to the project */
    const char *text; /* NUL-terminated */
    size_t length;
    LIST(Piece) pieces;
    LIST(Position) milestones; /* at even distances, so that no position is counted from afar */
};

Document *document_new(Arena *arena, const char *path, const char *text);

/* All of a document. */
Span span_whole(const Document *document);

/* All of a text that is in nobody's file. */
Span span_of_text(Arena *arena, const char *text);

/* From the start of `first` to the end of `last`, which are in one document. */
Span span_cover(Span first, Span last);

char *span_text(Arena *arena, Span span);

/* The place in the author's own file that `span` comes from. */
Span span_authored(Span span);

Position span_position(Span span);

/* Builds a derived document from left to right. Start with `Splice s = {.text.arena = arena};`. */
typedef struct {
    Buf text;
    Document document;
} Splice;

/* Appends the bytes of `origin` as they are. */
void splice_copy(Splice *splice, Span origin);

/* Appends `text`. Findings inside it will point at `origin`, the thing that it replaces. */
void splice_replace(Splice *splice, Span origin, const char *text);

Document *splice_finish(Splice *splice);
