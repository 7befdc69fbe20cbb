#include "state/records.h"

#include "sql/quote.h"

Rows records_select(Client *client, const Catalog *catalog, MetadataTable table, size_t width,
                    Sql columns, Sql rest, Reply *reply)
{
    *reply = (Reply){0};
    if (!catalog_metadata(catalog, table))
        return (Rows){0};
    Sql sql = SQL_FORMAT(catalog->arena, "SELECT ? FROM ?.? ?", columns, NAME(catalog->database),
                         NAME(catalog_metadata_name(catalog, table)), rest);
    return client_read_rows(client, catalog->arena, sql, width, reply);
}

Rows records_select_if_allowed(Client *client, const Catalog *catalog, MetadataTable table,
                               size_t width, Sql columns, Sql rest, Reply *reply)
{
    Rows rows = records_select(client, catalog, table, width, columns, rest, reply);
    if (reply->failure == FAILURE_SERVER)
        *reply = (Reply){0};
    return rows;
}

Reply prefixes_read(Client *client, Arena *arena, const char *database, Prefixes *prefixes)
{
    Reply reply = client_read(client, arena,
                              SQL_FORMAT(arena,
                                         "SELECT name FROM system.tables WHERE database = ?"
                                         " AND (startsWith(name, ?) OR startsWith(name, ?))",
                                         TEXT(database), TEXT(OWN_PREFIX), TEXT(SQLTIDE_PREFIX)));
    Rows rows = reply_checked_rows(arena, &reply, 1);
    *prefixes = (Prefixes){0};
    EACH(i, rows)
        prefixes_note(prefixes, rows.items[i].items[0]);
    return reply;
}
