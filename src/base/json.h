/* json.h: the few things that every document needs on top of Jansson. */
#pragma once

#include "base/list.h"

#include <jansson.h>

/* A new string, or null for NULL. Unlike json_string it cannot fail: invalid UTF-8 is repaired. */
json_t *json_text(const char *text);

/* A new integer, or null for a negative count, which stands for "unknown". */
json_t *json_count(int64_t count);

/* A new array of strings. */
json_t *json_strings(const Strings *strings);

/* A key, and a new reference to its value. A NULL value leaves the key out. */
typedef struct {
    const char *key;
    json_t *value;
} JsonField;

/* A new object: JSON_OBJECT({"name", json_text(name)}, {"rows", json_integer(rows)}). */
#define JSON_OBJECT(...) json_set_fields(json_object(), (JsonField[]){__VA_ARGS__, {0}})

/* The same for an object that exists. */
#define JSON_SET(object, ...) json_set_fields(object, (JsonField[]){__VA_ARGS__, {0}})

/* For those: `fields` ends with a zeroed one. Returns `object`. */
json_t *json_set_fields(json_t *object, const JsonField *fields);

/* As json_text, but NULL for NULL. */
json_t *json_text_if_any(const char *text);

/* `value`, or null for NULL. */
json_t *json_or_null(json_t *value);

/* The document as we store and print it: sorted keys, two-space indent, a final newline.
 * Takes over the caller's reference to `value`. */
char *json_to_document(Arena *arena, json_t *value);

/* The same on one line, without the newline. */
char *json_to_line(Arena *arena, json_t *value);

/* A copy of the string at `key`, or NULL if there is none. */
const char *json_get_text(Arena *arena, const json_t *object, const char *key);

/* Copies of the strings in the array at `key`. */
Strings json_get_strings(Arena *arena, const json_t *object, const char *key);
