#include "state/dead_letters.h"

#include "base/json.h"
#include "resource/all_table.h"
#include "sql/quote.h"

/* An array with an object for each row; NULL after a failure, which is reported. */
static json_t *read_objects(Client *client, Diags *diags, Sql sql)
{
    Reply reply;
    json_t *objects = client_read_objects(client, diags->arena, sql, &reply);
    if (reply.code == SERVER_UNKNOWN_TABLE || reply.code == SERVER_UNKNOWN_DATABASE)
        return json_array();
    if (reply.failure)
        client_report(client, diags, &reply, "read the dead letters");
    return objects;
}

const char *dead_letters_everywhere(const Client *client, Arena *arena, Prefixes prefixes)
{
    const char *table = metadata_name(prefixes, DEAD_LETTERS_TABLE);
    return client_connection(client)->cluster ? shards_all_name(arena, table) : table;
}

json_t *dead_letters_json(Client *client, Diags *diags, const char *database, Prefixes prefixes,
                          const char *model, size_t limit)
{
    Arena *arena = diags->arena;
    Sql table = SQL_FORMAT(arena, "?.?", NAME(database),
                           NAME(dead_letters_everywhere(client, arena, prefixes)));
    json_t *models =
        read_objects(client, diags,
                     SQL_FORMAT(arena,
                                "SELECT model_name, count() AS rows,\n"
                                "  toString(max(quarantined_at), 'UTC') AS last_quarantined_at\n"
                                "FROM ? GROUP BY model_name ORDER BY model_name",
                                table));
    if (!models)
        return NULL;
    json_t *letters = read_objects(
        client, diags,
        SQL_FORMAT(arena,
                   "SELECT model_name, failed_columns, payload, kafka_partition, kafka_offset,\n"
                   "  toString(letter.quarantined_at, 'UTC') AS quarantined_at\n"
                   "FROM ? AS letter WHERE ?\n"
                   "ORDER BY letter.quarantined_at DESC, kafka_offset DESC LIMIT ?",
                   table, model ? SQL_FORMAT(arena, "model_name = ?", TEXT(model)) : LITERAL("1"),
                   NUMBER(limit)));
    if (letters)
        return JSON_OBJECT({"models", models}, {"letters", letters});
    json_decref(models);
    return NULL;
}
