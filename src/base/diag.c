#include "base/diag.h"

#include "base/json.h"
#include "base/term.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const severity_names[] = {"error", "warning"};

PRINTF_LIKE(2, 0) static char *format(Arena *arena, const char *form, va_list args)
{
    Buf out = {.arena = arena};
    buf_vprintf(&out, form, args);
    return buf_text(&out);
}

static Diag *add(Diags *diags, Severity severity, const char *code, Span span, const char *message)
{
    Diag *diag = NEW(diags->arena, Diag);
    *diag = (Diag){.arena = diags->arena,
                   .severity = severity,
                   .code = code,
                   .span = span_authored(span),
                   .message = message};
    PUSH(diags->arena, diags->list, diag);
    diags->errors += severity == SEVERITY_ERROR;
    return diag;
}

Diag *diag_error(Diags *diags, const char *code, Span span, const char *form, ...)
{
    va_list args;
    va_start(args, form);
    Diag *diag = add(diags, SEVERITY_ERROR, code, span, format(diags->arena, form, args));
    va_end(args);
    return diag;
}

Diag *diag_warning(Diags *diags, const char *code, Span span, const char *form, ...)
{
    va_list args;
    va_start(args, form);
    Diag *diag = add(diags, SEVERITY_WARNING, code, span, format(diags->arena, form, args));
    va_end(args);
    return diag;
}

void diag_note(Diag *diag, Span span, const char *form, ...)
{
    va_list args;
    va_start(args, form);
    DiagNote note = {span_authored(span), format(diag->arena, form, args)};
    va_end(args);
    PUSH(diag->arena, diag->notes, note);
}

void diag_hint(Diag *diag, const char *form, ...)
{
    va_list args;
    va_start(args, form);
    diag->hint = format(diag->arena, form, args);
    va_end(args);
}

bool diag_suggest(Diag *diag, const char *word, const Strings *candidates)
{
    const char *closest = text_closest(word, candidates);
    if (closest)
        diag_hint(diag, "did you mean '%s'?", closest);
    return closest != NULL;
}

bool diag_suggest_key(const Diags *diags, Diag *diag, const char *word, const Map *candidates)
{
    enum { SEARCHED_FINDINGS = 100 };
    Strings keys = {0};
    Arena scratch = {0};
    for (size_t i = 0; diags->list.count <= SEARCHED_FINDINGS && i < candidates->entries.count; i++)
        PUSH(&scratch, keys, candidates->entries.items[i].key);
    bool found = diag_suggest(diag, word, &keys);
    arena_free(&scratch);
    return found;
}

static const char *path_of(const Diag *diag)
{
    return diag->span.document ? diag->span.document->path : diag->path;
}

typedef struct {
    Diag *diag;
    size_t arrival;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left, *b = right;
    const char *a_path = path_of(a->diag), *b_path = path_of(b->diag);
    int by_path = a_path && b_path ? strcmp(a_path, b_path) : !a_path - !b_path;
    if (by_path)
        return by_path;
    if (a->diag->span.start != b->diag->span.start)
        return a->diag->span.start < b->diag->span.start ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

void diags_sort(Diags *diags)
{
    Ranked *ranked = NEW_ARRAY(diags->arena, Ranked, diags->list.count);
    EACH(i, diags->list)
        ranked[i] = (Ranked){diags->list.items[i], i};
    qsort(ranked, diags->list.count, sizeof *ranked, compare_ranked);
    EACH(i, diags->list)
        diags->list.items[i] = ranked[i].diag;
}

void diags_flush(Diags *diags)
{
    if (diags->list.count == 0)
        return;
    diags_sort(diags);
    bool colour = term_has_colour(stderr);
    Buf out = {.arena = diags->arena};
    fflush(stdout);
    EACH(i, diags->list) {
        buf_truncate(&out, 0);
        diag_render(&out, diags->list.items[i], colour);
        fputs(buf_text(&out), stderr);
    }
    diags->list.count = 0;
}

static json_t *place_json(Span span, const char *path, const char *message)
{
    json_t *place = JSON_OBJECT({"message", json_text(message)},
                                {"file", json_text(span.document ? span.document->path : path)},
                                {"line", json_null()}, {"column", json_null()},
                                {"end_line", json_null()}, {"end_column", json_null()});
    if (!span.document)
        return place;
    Position start = span_position(span);
    Position end = span_position((Span){span.document, span.end, span.end});
    json_object_set_new(place, "line", json_integer((json_int_t)start.line));
    json_object_set_new(place, "column", json_integer((json_int_t)start.column));
    json_object_set_new(place, "end_line", json_integer((json_int_t)end.line));
    json_object_set_new(place, "end_column", json_integer((json_int_t)end.column));
    return place;
}

static json_t *diag_json(const Diag *diag)
{
    json_t *notes = json_array();
    EACH(i, diag->notes) {
        const DiagNote *note = &diag->notes.items[i];
        json_array_append_new(notes, place_json(note->span, NULL, note->message));
    }
    json_t *object = place_json(diag->span, diag->path, diag->message);
    json_object_set_new(object, "severity", json_text(severity_names[diag->severity]));
    json_object_set_new(object, "code", json_text(diag->code));
    json_object_set_new(object, "notes", notes);
    json_object_set_new(object, "hint", json_text(diag->hint));
    return object;
}

json_t *diags_json(Diags *diags)
{
    diags_sort(diags);
    json_t *array = json_array();
    EACH(i, diags->list)
        json_array_append_new(array, diag_json(diags->list.items[i]));
    return array;
}

const Diag *diags_first_error(const Diags *diags)
{
    EACH(i, diags->list) {
        if (diags->list.items[i]->severity == SEVERITY_ERROR)
            return diags->list.items[i];
    }
    return NULL;
}
