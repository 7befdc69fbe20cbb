#include "operation/row_queries.h"

#include "base/text.h"

#include <string.h>

Rows row_queries_send(RowQueries *queries, QueriedNodes nodes, Sql sql, size_t width)
{
    Arena *arena = queries->diags->arena;
    Request request = {sql, .must_be_whole = true};
    if (queries->topology->kind == DATABASE_CLOUD)
        PUSH(arena, request.settings, (Setting){"select_sequential_consistency", "1"});
    size_t count = nodes == QUERY_HOME ? 1 : client_node_count(queries->client);
    Rows all = {0};
    for (size_t i = 0; sql && !queries->has_failed && i < count; i++) {
        if (!client_leads_shard(queries->client, i))
            continue;
        Client *node = client_node(queries->client, i);
        Reply reply = client_read_patiently(node, arena, request);
        Rows rows = reply_checked_rows(arena, &reply, width);
        EACH(j, rows)
            PUSH(arena, all, rows.items[j]);
        if (reply.failure)
            client_report(node, queries->diags, &reply, client_doing(node, arena, queries->doing));
        queries->has_failed = reply.failure;
    }
    return all;
}

Triggers row_queries_triggers(RowQueries *queries, const Catalog *catalog)
{
    Rows rows = row_queries_send(queries, QUERY_HOME, flow_triggers_sql(catalog), 3);
    Triggers triggers = {0};
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(queries->diags->arena, triggers, (Trigger){cells[0], cells[1], cells[2]});
    }
    return triggers;
}

Strings row_queries_partitions(RowQueries *queries, FlowCopies copies, size_t place)
{
    Rows rows =
        row_queries_send(queries, QUERY_EACH_SHARD, flow_copy_partitions_sql(copies, place), 1);
    Strings ids = {0};
    EACH(i, rows)
        strings_add_once(queries->diags->arena, &ids, rows.items[i].items[0]);
    return ids;
}

const char *server_bare_reason(Arena *arena, const char *message)
{
    static const char *const endings[] = {": while pushing to view", ": While executing ", "\n:"};
    char *reason = text_copy(arena, message_without_echo(arena, message));
    for (size_t i = 0; i < COUNT(endings); i++) {
        char *ending = strstr(reason, endings[i]);
        if (ending)
            *ending = '\0';
    }
    return reason;
}
