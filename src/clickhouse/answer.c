#include "clickhouse/answer.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static int64_t summary_rows(const char *summary)
{
    json_t *json = json_loads(summary, 0, NULL);
    const char *rows = json_string_value(json_object_get(json, "written_rows"));
    int64_t count = rows ? text_integer(rows) : -1;
    json_decref(json);
    return count;
}

void answer_add_header(Answer *answer, const char *line, size_t length)
{
    Arena *arena = answer->body.arena;
    const char *text = text_copy_bytes(arena, line, length);
    if (text_starts_with(text, "HTTP/") && strchr(text, ' '))
        answer->status = strtol(strchr(text, ' '), NULL, 10);
    const char *colon = strchr(text, ':');
    if (!colon)
        return;
    const char *name = text_lower(arena, text_copy_bytes(arena, text, (size_t)(colon - text)));
    if (!text_starts_with(name, "x-clickhouse-"))
        return;

    answer->is_from_clickhouse = true;
    const char *value = text_trim(arena, colon + 1);
    if (text_equal(name, "x-clickhouse-exception-code"))
        answer->exception_code = (int)text_integer(value);
    else if (text_equal(name, "x-clickhouse-exception-tag"))
        answer->exception_tag = value;
    else if (text_equal(name, "x-clickhouse-server-display-name"))
        answer->server_name = value;
    else if (text_equal(name, "x-clickhouse-summary"))
        answer->written_rows = summary_rows(value);
}

bool answer_is_refusal(const Answer *answer)
{
    return answer->status != 200 || answer->exception_code || !answer->is_from_clickhouse;
}

/* The last "Code: 60. DB::Exception: " that starts a line; failing that, the first anywhere. */
static const char *find_exception(const char *text, size_t length)
{
    const char *found = NULL, *end = text + length;
    for (const char *p = text; (p = memmem(p, (size_t)(end - p), "Code: ", 6)); p++) {
        const char *after = p + 6 + strspn(p + 6, "0123456789");
        bool starts_line = p == text || p[-1] == '\n';
        if (after > p + 6 && text_starts_with(after, ". DB::") && (!found || starts_line))
            found = p;
    }
    return found;
}

static void cut_at(char *text, const char *marker)
{
    char *found = strstr(text, marker);
    if (found)
        *found = '\0';
}

/* "Code: 60. DB::Exception: Unknown table. (UNKNOWN_TABLE) (version 1.2)" is "Unknown table". */
static void describe_exception(Arena *arena, const char *exception, Reply *reply)
{
    reply->failure = FAILURE_SERVER;
    reply->code = (int)strtol(exception + strlen("Code: "), NULL, 10);
    const char *start = strstr(strstr(exception, "DB::"), ": ");
    char *message = text_copy(arena, start ? start + 2 : exception);
    cut_at(message, " (version ");
    cut_at(message, ", Stack trace");
    message = text_trim(arena, message);

    char *name = strrchr(message, '(');
    if (name &&
        text_equal(name + 1 + strspn(name + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"), ")"))
        *name = '\0';
    size_t length = strlen(message);
    while (length > 0 && strchr(" .", message[length - 1]))
        message[--length] = '\0';
    reply->message = message;

    enum { UNKNOWN_USER = 192, WRONG_PASSWORD, REQUIRED_PASSWORD, AUTHENTICATION_FAILED = 516 };
    if ((reply->code >= UNKNOWN_USER && reply->code <= REQUIRED_PASSWORD) ||
        reply->code == AUTHENTICATION_FAILED)
        reply->failure = FAILURE_LOGIN;
}

/* Where a failure that came after the head begins in the body, or NULL. Recent servers mark it
 * with the head's tag, which no data can forge. Older ones just append their message. */
static const char *find_late_failure(Answer *answer)
{
    const char *body = buf_text(&answer->body);
    size_t length = answer->body.length;
    if (answer->exception_tag) {
        const char *mark =
            text_format(answer->body.arena, "\r\n__exception__\r\n%s", answer->exception_tag);
        return memmem(body, length, mark, strlen(mark));
    }
    const char *exception = find_exception(body, length);
    const char *version = exception ? strstr(exception, " (version ") : NULL;
    if (!version)
        return NULL;
    const char *rest = version + strcspn(version, "\t\r\n");
    return rest[-1] == ')' && !rest[strspn(rest, "\r\n")] ? exception : NULL;
}

static const char *last_line_starting(const Buf *body, const char *start)
{
    const char *found = NULL, *end = body->data + body->length;
    for (const char *p = body->data; (p = memmem(p, (size_t)(end - p), start, strlen(start))); p++)
        found = p == body->data || p[-1] == '\n' ? p : found;
    return found;
}

/* With http_write_exception_in_output_format, the default before 25.11, a failure is the last
 * element of a JSON or XML answer. Returns where that begins, and its text in `*exception`. */
static const char *find_formatted_failure(Answer *answer, const char **exception)
{
    static const struct {
        const char *before, *after;
        bool may_be_data;
    } forms[] = {
        {"{\"exception\": \"", "\"}\n", false},
        {"\t\"exception\": \"", "\"\n}\n", false},
        {"\t<exception>", "</exception>\n</result>\n", false},
        {"[\"", "\"]\n", true},
    };
    Arena *arena = answer->body.arena;
    const char *end = buf_text(&answer->body) + answer->body.length;
    for (size_t i = 0; answer->body.length > 0 && i < COUNT(forms); i++) {
        if (forms[i].may_be_data && answer->exception_tag && !answer_is_refusal(answer))
            continue;
        const char *start =
            last_line_starting(&answer->body, text_format(arena, "%sCode: ", forms[i].before));
        const char *text = start ? start + strlen(forms[i].before) : NULL;
        if (!text || !text_ends_with(text, text_format(arena, ")%s", forms[i].after)))
            continue;
        *exception = text_copy_bytes(arena, text, (size_t)(end - text) - strlen(forms[i].after));
        if (text[-1] != '"')
            return start;
        json_t *json = json_loads(text_format(arena, "\"%s\"", *exception), JSON_DECODE_ANY, NULL);
        *exception = json ? text_copy(arena, json_string_value(json)) : NULL;
        json_decref(json);
        if (*exception)
            return start;
    }
    return NULL;
}

static void describe_foreign(const Answer *answer, Reply *reply)
{
    bool is_login = answer->status == 401 || answer->status == 403;
    /* A gateway's error says nothing of what became of the statement behind it. */
    bool is_gateway = answer->status >= 502 && answer->status <= 504;
    reply->failure = is_login ? FAILURE_LOGIN : is_gateway ? FAILURE_CUT : FAILURE_FOREIGN;
    reply->message = text_format(answer->body.arena, "HTTP status %ld", answer->status);
}

bool answer_take_failure(Answer *answer, Reply *reply)
{
    Arena *arena = answer->body.arena;
    const char *body = buf_text(&answer->body);
    const char *text = NULL, *formatted = find_formatted_failure(answer, &text);
    const char *start = answer_is_refusal(answer) ? body
                        : formatted               ? formatted
                                                  : find_late_failure(answer);
    if (!start)
        return false;

    size_t good_length = (size_t)(start - body);
    const char *exception = formatted ? find_exception(text, strlen(text))
                                      : find_exception(start, answer->body.length - good_length);
    if (exception) {
        describe_exception(arena, exception, reply);
    } else if (answer->is_from_clickhouse && answer->status != 401) {
        reply->failure = FAILURE_SERVER;
        reply->code = answer->exception_code;
        reply->message = *start ? text_trim(arena, start) : "the server gave no reason";
    } else {
        describe_foreign(answer, reply);
    }
    buf_truncate(&answer->body, good_length);
    return true;
}
