#include "warehouse/records.h"

#include "sql/quote.h"

Rows records_select(Client *client, const Snapshot *snapshot, MetadataTable table, size_t width,
                    const char *columns, const char *rest, Reply *reply)
{
    *reply = (Reply){0};
    if (!snapshot_metadata(snapshot, table))
        return (Rows){0};
    const char *sql =
        SQL_FORMAT(snapshot->arena, "SELECT ? FROM ?.? ?", RAW(columns), NAME(snapshot->database),
                   NAME(snapshot_name(snapshot, table)), RAW(rest));
    return client_read_rows(client, snapshot->arena, sql, width, reply);
}

Rows records_select_if_allowed(Client *client, const Snapshot *snapshot, MetadataTable table,
                               size_t width, const char *columns, const char *rest, Reply *reply)
{
    Rows rows = records_select(client, snapshot, table, width, columns, rest, reply);
    if (reply->failure == FAILURE_SERVER)
        *reply = (Reply){0};
    return rows;
}
