#include "clickhouse/json_queries.h"

#include "base/json.h"

json_t *json_queries_keep(JsonQueries *queries, json_t *value)
{
    if (!queries->held)
        queries->held = json_array();
    json_array_append_new(queries->held, value);
    return value;
}

bool json_queries_is_lost(const JsonQueries *queries)
{
    return queries->reply.failure && queries->reply.failure != FAILURE_SERVER;
}

json_t *json_queries_rows(JsonQueries *queries, Sql sql)
{
    if (json_queries_is_lost(queries))
        return NULL;
    return json_queries_keep(
        queries, client_read_objects(queries->client, queries->diags->arena, sql, &queries->reply));
}

json_t *json_queries_rows_if_any(JsonQueries *queries, Sql sql)
{
    json_t *rows = json_queries_rows(queries, sql);
    if (queries->reply.code != SERVER_UNKNOWN_TABLE &&
        queries->reply.code != SERVER_UNKNOWN_DATABASE)
        return rows;
    queries->reply = (Reply){.body = ""};
    return json_queries_keep(queries, json_array());
}

json_t *json_queries_row(JsonQueries *queries, Sql sql)
{
    return json_array_get(json_queries_rows(queries, sql), 0);
}

const char *json_queries_error(const JsonQueries *queries)
{
    return queries->reply.failure
               ? message_without_echo(queries->diags->arena, queries->reply.message)
               : NULL;
}

void json_queries_close(JsonQueries *queries)
{
    client_close(queries->client);
    json_decref(queries->held);
}

int64_t row_integer(const json_t *row, const char *key)
{
    return json_integer_value(json_object_get(row, key));
}

const char *row_text(const json_t *row, const char *key)
{
    return json_string_value(json_object_get(row, key));
}

bool row_flag(const json_t *row, const char *key)
{
    return json_is_true(json_object_get(row, key));
}

json_t *row_copy(const json_t *row, const char *key)
{
    return json_or_null(json_incref(json_object_get(row, key)));
}
