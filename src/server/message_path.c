#include "server/message_path.h"

#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

enum { DEEPEST_PATH = 8 };

/* ClickHouse's JSON functions round a long decimal, and read nothing of a message that holds an
 * integer of more than 64 bits. So in a message that may have either, every number is first made a
 * marked string. The 0 at the end lets the last match take in the strings after the last number. */
#define MARK "stb-number:"
#define LONG_NUMBER "[:,[]\\s*(-[0-9]{19}|[0-9]{20}|-?[0-9]{9,}\\.|-?[0-9]+\\.[0-9]{8})"
#define NEXT_NUMBER "(?s)((?:\"(?:[^\"\\\\]|\\\\.)*\"|[^\"0-9-])*)(-?[0-9][0-9.eE+-]*)"
#define MARKED_END " \"" MARK "0\""

static Sql message_sql(Arena *arena)
{
    return SQL_FORMAT(arena,
                      "if(match(kafka_value, ?), left(replaceRegexpAll(concat(kafka_value, ' 0'),"
                      " ?, ?), ?), kafka_value)",
                      TEXT(LONG_NUMBER), TEXT(NEXT_NUMBER), TEXT("\\1\"" MARK "\\2\""),
                      NUMBER(-(int64_t)strlen(MARKED_END)));
}

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'';
}

/* Each of these adds an argument, and returns what follows its step, or NULL for a mistake. */
static const char *add_quoted_key(SqlBuf *arguments, const char *at)
{
    Buf key = {.arena = arguments->arena};
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        at += *at == '\\' && at[1];
        buf_byte(&key, *at);
    }
    SQL(arguments, ", ?", TEXT(buf_text(&key)));
    return *at ? at + 1 : NULL;
}

static const char *add_bare_key(SqlBuf *arguments, const char *at)
{
    size_t length = strcspn(at, ".[");
    SQL(arguments, ", ?", TEXT(text_copy_bytes(arguments->arena, at, length)));
    return length > 0 ? at + length : NULL;
}

static const char *add_index(SqlBuf *arguments, const char *at)
{
    size_t length = strcspn(at, "]");
    int64_t index;
    if (!text_to_integer(text_copy_bytes(arguments->arena, at, length), &index) ||
        index >= INT32_MAX)
        return NULL;
    SQL(arguments, ", ?", NUMBER(index < 0 ? index : index + 1));
    return at + length;
}

static const char *add_step(SqlBuf *arguments, const char *at)
{
    if (*at == '[') {
        at = is_quote(at[1]) ? add_quoted_key(arguments, at + 1) : add_index(arguments, at + 1);
        return at && *at == ']' ? at + 1 : NULL;
    }
    bool is_quoted = is_quote(*at) && strchr(at + 1, *at);
    return is_quoted ? add_quoted_key(arguments, at) : add_bare_key(arguments, at);
}

/* The arguments of a JSON function after the first, each with a comma before it. */
static Sql steps_sql(Call *call, const char *path)
{
    SqlBuf arguments = {.arena = call->arena};
    const char *at = path + (text_starts_with(path, "$.") || text_starts_with(path, "$["));
    size_t depth = 0;
    for (; at && *at; depth++)
        at = add_step(&arguments, at + (*at == '.'));
    if (!at)
        call_refuse(call, HTTP_BAD_REQUEST,
                    "'%s' is not a JSON path such as items[0].sku or labels[\"app.name\"]", path);
    else if (depth == 0 || depth > DEEPEST_PATH)
        call_refuse(call, HTTP_BAD_REQUEST, "a JSON path has 1 to %d parts, as in items[0].sku",
                    DEEPEST_PATH);
    return sql_built(&arguments);
}

Sql message_path_json(Call *call, const char *path)
{
    Arena *arena = call->arena;
    path = path ? path : "";
    Sql message = message_sql(arena);
    Sql found = SQL_FORMAT(arena, "JSONExtractRaw(? ?)", message, steps_sql(call, path));
    if (strchr(path, '.'))
        found = SQL_FORMAT(arena, "ifNull(nullIf(?, ''), JSONExtractRaw(?, ?))", found, message,
                           TEXT(path));
    return SQL_FORMAT(arena, "replaceRegexpAll(?, ?, ?)", found, TEXT("\"" MARK "([^\"]*)\""),
                      TEXT("\\1"));
}

Sql message_path_text(Call *call, const char *path)
{
    return SQL_FORMAT(call->arena,
                      "arrayMap(json -> multiIf(json IN ('', 'null'), NULL, startsWith(json, '\"'),"
                      " JSONExtractString(json), json), [?])[1]",
                      message_path_json(call, path));
}
