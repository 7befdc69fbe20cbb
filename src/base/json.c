#include "base/json.h"

#include "base/buf.h"
#include "base/text.h"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    Arena scratch = {0};
    string = json_string(utf8_repair(&scratch, text));
    arena_free(&scratch);
    return string;
}

json_t *json_count(int64_t count)
{
    return count < 0 ? json_null() : json_integer(count);
}

json_t *json_strings(const Strings *strings)
{
    json_t *array = json_array();
    EACH(i, *strings)
        json_array_append_new(array, json_text(strings->items[i]));
    return array;
}

static int append_chunk(const char *bytes, size_t length, void *out)
{
    buf_bytes(out, bytes, length);
    return 0;
}

static Buf dump(Arena *arena, json_t *value, size_t flags)
{
    Buf out = {.arena = arena};
    if (json_dump_callback(value, append_chunk, &out, flags | JSON_SORT_KEYS | JSON_ENCODE_ANY))
        bug("a JSON document could not be written");
    json_decref(value);
    return out;
}

json_t *json_set_fields(json_t *object, const JsonField *fields)
{
    for (; fields->key; fields++) {
        if (fields->value)
            json_object_set_new(object, fields->key, fields->value);
    }
    return object;
}

json_t *json_text_if_any(const char *text)
{
    return text ? json_text(text) : NULL;
}

json_t *json_or_null(json_t *value)
{
    return value ? value : json_null();
}

char *json_to_document(Arena *arena, json_t *value)
{
    Buf out = dump(arena, value, JSON_INDENT(2));
    buf_byte(&out, '\n');
    return buf_text(&out);
}

char *json_to_line(Arena *arena, json_t *value)
{
    Buf out = dump(arena, value, JSON_COMPACT);
    return buf_text(&out);
}

const char *json_get_text(Arena *arena, const json_t *object, const char *key)
{
    return text_copy(arena, json_string_value(json_object_get(object, key)));
}

Strings json_get_strings(Arena *arena, const json_t *object, const char *key)
{
    Strings strings = {0};
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            PUSH(arena, strings, text_copy(arena, text));
    }
    return strings;
}
