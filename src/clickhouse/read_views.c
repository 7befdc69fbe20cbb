#include "clickhouse/read_views.h"

#include "base/text.h"
#include "import/live_view.h"
#include "sql/parser.h"

/* A view's own columns may be older than its input's, or be what its author declared. */
static Reply read_selected(Client *client, Catalog *catalog, Relation *view)
{
    Arena *arena = catalog->arena;
    const char *query = live_query(arena, view);
    const SqlNode *tree = query ? sql_try_parse(arena, sql_parse_statement, query) : NULL;
    if (!tree || view->selected.count > 0)
        return (Reply){0};
    Sql sql = SQL_FORMAT(arena, "DESCRIBE (?)", sql_parsed(span_text(arena, tree->span)));
    Reply reply = client_read(client, arena, sql);
    Rows rows = reply.failure ? (Rows){0} : reply_rows(arena, &reply);
    for (size_t i = 0; i < rows.count && rows.items[i].count > 1; i++)
        PUSH(arena, view->selected,
             (Column){rows.items[i].items[0], .type = rows.items[i].items[1]});
    return reply.failure == FAILURE_SERVER ? (Reply){0} : reply;
}

bool catalog_read_views(Client *client, Diags *diags, Catalog *catalog)
{
    Reply reply = {0};
    for (size_t i = 0; !reply.failure && i < catalog->relations.entries.count; i++) {
        Relation *relation = catalog->relations.entries.items[i].value;
        if (relation->engine)
            reply = read_selected(client, catalog, relation);
    }
    if (reply.failure)
        client_report(
            client, diags, &reply,
            text_format(diags->arena, "read the views of database '%s'", catalog->database));
    return !reply.failure;
}
