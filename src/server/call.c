#include "resource/all_table.h"
#include "server/api.h"
#include "server/state.h"
#include "sql/quote.h"

json_t *call_refuse(Call *call, unsigned status, const char *form, ...)
{
    Buf message = {.arena = call->arena};
    va_list args;
    va_start(args, form);
    buf_vprintf(&message, form, args);
    va_end(args);
    diag_error(call->diags, NULL, NOWHERE, "%s", buf_text(&message));
    call->status = status;
    return NULL;
}

json_t *call_failed_to(Call *call, const char *doing)
{
    client_report(call->queries.client, call->diags, &call->queries.reply, doing);
    if (json_queries_is_lost(&call->queries)) {
        call->status = HTTP_UNAVAILABLE;
        worker_wake(&call->server->workers[WORKER_WAREHOUSE]);
    }
    return NULL;
}

Sql call_whole_table(Call *call, const char *table)
{
    const char *name =
        call->manifest->config->cluster ? shards_all_name(call->arena, table) : table;
    return SQL_FORMAT(call->arena, "?.?", NAME(call->database), NAME(name));
}

static const json_t *member(Call *call, const json_t *object, const char *key, json_type type,
                            const char *wanted)
{
    const json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return NULL;
    if (json_typeof(value) == type || (type == JSON_TRUE && json_is_false(value)))
        return value;
    return call_refuse(call, HTTP_BAD_REQUEST, "'%s' must be %s", key, wanted);
}

const char *call_text(Call *call, const json_t *object, const char *key)
{
    return json_string_value(member(call, object, key, JSON_STRING, "text"));
}

int64_t call_integer(Call *call, const json_t *object, const char *key, int64_t fallback)
{
    const json_t *value = member(call, object, key, JSON_INTEGER, "a whole number");
    return value ? json_integer_value(value) : fallback;
}

bool call_switch(Call *call, const json_t *object, const char *key)
{
    const json_t *value = member(call, object, key, JSON_TRUE, "true or false");
    return json_is_true(value);
}

const json_t *call_list(Call *call, const json_t *object, const char *key)
{
    return member(call, object, key, JSON_ARRAY, "a list");
}

Strings call_texts(Call *call, const json_t *object, const char *key)
{
    Strings texts = {0};
    const json_t *list = call_list(call, object, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (text)
            PUSH(call->arena, texts, text);
        else
            call_refuse(call, HTTP_BAD_REQUEST, "'%s' must be a list of texts", key);
    }
    return texts;
}
