/* json_writer.h: JSON written straight into a buffer, in the layout of json_to_document. It is for
 * documents that grow with the project: as a Jansson tree, the manifest of a thousand models would
 * take more time and memory than compiling them. The caller writes keys in sorted order. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

/* Start with `JsonWriter json = {.out.arena = arena};`. */
typedef struct {
    Buf out;
    size_t depth;
    bool has_items; /* in the innermost open object or array */
} JsonWriter;

/* In each, `key` is NULL for an item of an array and for the whole document. */
void writer_open(JsonWriter *json, const char *key, char bracket);
void writer_close(JsonWriter *json, char bracket);
void writer_text(JsonWriter *json, const char *key, const char *text); /* NULL is null */
void writer_texts(JsonWriter *json, const char *key, const Strings *texts);
void writer_integer(JsonWriter *json, const char *key, int64_t integer);
