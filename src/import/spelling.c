#include "import/spelling.h"

#include "base/text.h"
#include "sql/parser.h"

#include <ctype.h>
#include <string.h>

const char *spell_quoted(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    buf_byte(&out, '"');
    for (const unsigned char *p = (const unsigned char *)text; *p; p++) {
        if (iscntrl(*p))
            buf_printf(&out, "\\u%04X", *p);
        else
            buf_printf(&out, "%s%c", *p == '"' || *p == '\\' ? "\\" : "", *p);
    }
    buf_byte(&out, '"');
    return buf_text(&out);
}

static bool is_among(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (text_equal_any_case(text, words[i]))
            return true;
    }
    return false;
}

const char *spell_yaml(Arena *arena, const char *text)
{
    static const char *const words[] = {"y",   "n",    "yes",   "no",  "on",
                                        "off", "true", "false", "null"};
    bool is_bare = (isalpha((unsigned char)*text) || *text == '_') &&
                   !is_among(text, words, COUNT(words)) && !text_ends_with(text, " ");
    for (const char *p = text; *p; p++)
        is_bare &= text_is_name_byte(*p) || strchr(" (),'=.-/+", *p);
    return is_bare ? text : spell_quoted(arena, text);
}

const char *spell_header(Arena *arena, const char *text)
{
    static const char *const words[] = {"true", "false", "null"};
    if (text_is_identifier(text) && !is_among(text, words, COUNT(words)))
        return text;
    return text_format(arena, "\"%s\"",
                       text_replace(arena, text_replace(arena, text, "\\", "\\\\"), "\"", "\\\""));
}

const char *spell_header_list(Arena *arena, const Strings *texts)
{
    Strings items = {0};
    EACH(i, *texts)
        PUSH(arena, items, spell_header(arena, texts->items[i]));
    return text_format(arena, "[%s]", strings_join(arena, &items, ", "));
}

bool is_header_key(const char *text)
{
    return !strpbrk(text, " \t\r\n()[]{},:\"'") && !text_starts_with(text, "--") &&
           !text_starts_with(text, "/*");
}

Strings key_expressions(Arena *arena, const char *key)
{
    const SqlNode *list = key ? sql_try_parse(arena, sql_parse_key, key) : NULL;
    Strings parts = {0};
    for (const SqlNode *part = list ? list->first : NULL; part; part = part->next)
        PUSH(arena, parts, span_text(arena, part->span));
    if (parts.count == 0)
        PUSH(arena, parts, key && !list ? key : "tuple()");
    return parts;
}
