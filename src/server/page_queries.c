#include "server/page_queries.h"

#include "base/json.h"

json_t *page_queries_keep(PageQueries *queries, json_t *value)
{
    if (!queries->held)
        queries->held = json_array();
    json_array_append_new(queries->held, value);
    return value;
}

bool page_queries_is_lost(const PageQueries *queries)
{
    return queries->reply.failure && queries->reply.failure != FAILURE_SERVER;
}

json_t *page_queries_rows(PageQueries *queries, Sql sql)
{
    if (page_queries_is_lost(queries))
        return NULL;
    return page_queries_keep(
        queries, client_read_objects(queries->client, queries->diags->arena, sql, &queries->reply));
}

json_t *page_queries_rows_if_any(PageQueries *queries, Sql sql)
{
    json_t *rows = page_queries_rows(queries, sql);
    if (queries->reply.code != SERVER_UNKNOWN_TABLE &&
        queries->reply.code != SERVER_UNKNOWN_DATABASE)
        return rows;
    queries->reply = (Reply){.body = ""};
    return page_queries_keep(queries, json_array());
}

json_t *page_queries_row(PageQueries *queries, Sql sql)
{
    return json_array_get(page_queries_rows(queries, sql), 0);
}

const char *page_queries_error(const PageQueries *queries)
{
    return queries->reply.failure
               ? message_without_echo(queries->diags->arena, queries->reply.message)
               : NULL;
}

void page_queries_close(PageQueries *queries)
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
