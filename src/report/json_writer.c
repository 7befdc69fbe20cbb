#include "report/json_writer.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static void put_string(Buf *out, const char *text)
{
    static const char special[] = "\"\\\n\t\r\b\f", letters[] = "\"\\ntrbf";
    buf_byte(out, '"');
    for (;;) {
        const char *run = text;
        while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
            text++;
        buf_bytes(out, run, (size_t)(text - run));
        if (!*text)
            break;
        size_t length = utf8_length(text, strnlen(text, 4));
        if (strchr(special, *text))
            buf_bytes(out, (char[]){'\\', letters[strchr(special, *text) - special]}, 2);
        else if (length == 0 || (unsigned char)*text < ' ')
            buf_printf(out, "\\u%04x", length ? (unsigned)*text : 0xfffd);
        else
            buf_bytes(out, text, length);
        text += length ? length : 1;
    }
    buf_byte(out, '"');
}

static void new_line(JsonWriter *json)
{
    static const char indentation[] = "\n                                ";
    if (2 * json->depth >= sizeof indentation - 1)
        bug("a JSON document is nested too deeply");
    buf_bytes(&json->out, indentation, 1 + 2 * json->depth);
}

static void start_item(JsonWriter *json, const char *key)
{
    if (json->has_items)
        buf_byte(&json->out, ',');
    if (json->depth > 0)
        new_line(json);
    if (key) {
        put_string(&json->out, key);
        buf_add(&json->out, ": ");
    }
    json->has_items = true;
}

void writer_open(JsonWriter *json, const char *key, char bracket)
{
    start_item(json, key);
    buf_byte(&json->out, bracket);
    json->depth++;
    json->has_items = false;
}

void writer_close(JsonWriter *json, char bracket)
{
    json->depth--;
    if (json->has_items)
        new_line(json);
    buf_byte(&json->out, bracket);
    json->has_items = true;
    if (json->depth == 0)
        buf_byte(&json->out, '\n');
}

void writer_text(JsonWriter *json, const char *key, const char *text)
{
    start_item(json, key);
    if (text)
        put_string(&json->out, text);
    else
        buf_add(&json->out, "null");
}

void writer_texts(JsonWriter *json, const char *key, const Strings *texts)
{
    writer_open(json, key, '[');
    EACH(i, *texts)
        writer_text(json, NULL, texts->items[i]);
    writer_close(json, ']');
}

void writer_integer(JsonWriter *json, const char *key, int64_t integer)
{
    start_item(json, key);
    buf_printf(&json->out, "%" PRId64, integer);
}
