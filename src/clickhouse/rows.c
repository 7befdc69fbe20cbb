/* Reading TabSeparated answers. In that format every value is text, on every server version. */
#include "base/text.h"
#include "clickhouse/client.h"

#include <string.h>

static char unescaped(char letter)
{
    static const char letters[] = "bfrnt0", meanings[] = "\b\f\r\n\t ";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return (char)(found ? meanings[found - letters] : letter);
}

static const char *read_cell(Arena *arena, const char *start, size_t length)
{
    if (length == 2 && memcmp(start, "\\N", 2) == 0)
        return NULL;
    char *cell = arena_alloc(arena, length + 1), *next = cell;
    for (size_t i = 0; i < length; i++) {
        if (start[i] == '\\' && i + 1 < length)
            *next++ = unescaped(start[++i]);
        else
            *next++ = start[i];
    }
    return cell;
}

Rows reply_rows(Arena *arena, const Reply *reply)
{
    Rows rows = {0};
    Strings row = {0};
    for (const char *p = reply->body, *end = p + reply->length; p < end; p++) {
        size_t length = strcspn(p, "\t\n");
        PUSH(arena, row, read_cell(arena, p, length));
        p += length;
        if (*p != '\t') {
            PUSH(arena, rows, row);
            row = (Strings){0};
        }
    }
    return rows;
}

Rows reply_checked_rows(Arena *arena, Reply *reply, size_t width)
{
    Rows rows = reply->failure ? (Rows){0} : reply_rows(arena, reply);
    EACH(i, rows) {
        if (rows.items[i].count != width) {
            *reply = (Reply){FAILURE_FOREIGN, .message = "its answer has the wrong shape"};
            return (Rows){0};
        }
    }
    return rows;
}

Rows client_read_rows(Client *client, Arena *arena, Sql sql, size_t width, Reply *reply)
{
    enum { TIMEOUT_MS = 60 * 1000 };
    Request request = {
        .sql = sql, .timeout_ms = TIMEOUT_MS, .is_read = true, .interruptible = true};
    *reply = client_send(client, arena, &request);
    return reply_checked_rows(arena, reply, width);
}

const char *reply_value(Arena *arena, const Reply *reply)
{
    return reply->length ? read_cell(arena, reply->body, strcspn(reply->body, "\t\n")) : NULL;
}

/* `line` with quotes around each whole number that does not fit a signed 64 bits. */
static const char *with_wide_integers_quoted(Arena *arena, const char *line)
{
    Buf out = {.arena = arena};
    bool is_in_string = false;
    for (size_t length; *line; line += length) {
        length = is_in_string ? 0 : strspn(line, "0123456789+-.eE");
        const char *number = length > 0 ? text_copy_bytes(arena, line, length) : NULL;
        if (number && !strpbrk(number, ".eE") && !text_to_integer(number, &(int64_t){0})) {
            buf_printf(&out, "\"%s\"", number);
            continue;
        }
        is_in_string ^= *line == '"';
        if (length == 0)
            length = *line == '\\' && line[1] ? 2 : 1;
        buf_bytes(&out, line, length);
    }
    return buf_text(&out);
}

/* Jansson refuses a whole row for one such number. */
static json_t *read_object(Arena *arena, const char *line)
{
    json_t *object = json_loads(line, JSON_ALLOW_NUL, NULL);
    return object ? object
                  : json_loads(with_wide_integers_quoted(arena, line), JSON_ALLOW_NUL, NULL);
}

json_t *client_read_objects(Client *client, Arena *arena, Sql sql, Reply *reply)
{
    enum { TIMEOUT_MS = 25 * 1000 };
    Setting settings[] = {{"default_format", "JSONEachRow"},
                          {"output_format_json_quote_64bit_integers", "0"},
                          {"max_execution_time", "20"}};
    Request request = {sql,
                       {settings, COUNT(settings), COUNT(settings)},
                       .timeout_ms = TIMEOUT_MS,
                       .is_read = true,
                       .interruptible = true};
    *reply = client_send(client, arena, &request);
    if (reply->failure)
        return NULL;
    json_t *objects = json_array();
    Strings lines = text_split(arena, utf8_repair(arena, reply->body), "\n");
    EACH(i, lines)
        json_array_append_new(objects, read_object(arena, lines.items[i]));
    return objects;
}

Reply client_read_patiently(Client *client, Arena *arena, Request request)
{
    request.timeout_ms = NO_TIMEOUT;
    request.is_read = request.interruptible = request.must_be_whole = true;
    Reply reply = client_send(client, arena, &request);
    if (reply.failure == FAILURE_INTERRUPTED)
        client_kill(client, arena, reply.query_id);
    return reply;
}
