#include "sensors/store.h"

#include "base/clock.h"
#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "clickhouse/read_topology.h"

enum { WRITE_TIMEOUT_MS = 20 * 1000 };

static bool went_well(SensorStore *store, const Reply *reply, const char *doing, const char *grant)
{
    if (!reply->failure)
        return true;
    Diag *diag = client_report(store->client, store->diags, reply, doing);
    if (reply->code == SERVER_ACCESS_DENIED)
        client_hint_grant(
            store->client, diag,
            text_format(store->arena, "%s ON %s.%s*", grant,
                        sql_text(SQL_FORMAT(store->arena, "?", NAME(store->config->database))),
                        metadata_prefix(store->prefixes)));
    store->has_failed = true;
    return false;
}

static bool was_read(SensorStore *store, const Reply *reply)
{
    return went_well(store, reply, "read the sensors' records", "SELECT");
}

SensorStore sensor_store_open(Client *client, Diags *diags, const Config *config)
{
    Arena *arena = diags->arena;
    SensorStore store = {client, diags, arena, config, .has_failed = !client};
    if (!client)
        return store;
    Reply reply;
    Rows rows =
        client_read_rows(client, arena,
                         SQL_FORMAT(arena,
                                    "SELECT name FROM system.tables WHERE database = ?"
                                    " AND (startsWith(name, ?) OR startsWith(name, ?))\n"
                                    "UNION ALL SELECT '' FROM system.databases WHERE name = ?",
                                    TEXT(config->database), TEXT(OWN_PREFIX), TEXT(SQLTIDE_PREFIX),
                                    TEXT(config->database)),
                         1, &reply);
    store.has_database = config->has_database && rows.count > 0;
    EACH(i, rows) {
        prefixes_note(&store.prefixes, rows.items[i].items[0]);
        PUSH(arena, store.tables, rows.items[i].items[0]);
    }
    if (!reply.failure)
        rows = client_read_rows(client, arena, LITERAL("SELECT toUnixTimestamp64Milli(now64(3))"),
                                1, &reply);
    if (was_read(&store, &reply) && rows.count > 0)
        store.clock_offset_ms = text_integer(rows.items[0].items[0]) - clock_ms();
    return store;
}

bool sensor_store_prepare(SensorStore *store)
{
    Topology topology;
    bool knows_topology = false;
    for (MetadataTable table = SENSOR_CHECKPOINTS_TABLE; table <= SENSOR_LEASES_TABLE; table++) {
        if (store->has_failed || sensor_store_has(store, table))
            continue;
        knows_topology =
            knows_topology || topology_read(store->client, store->diags, store->config, &topology);
        store->has_failed = !knows_topology;
        if (knows_topology &&
            sensor_store_write(store,
                               metadata_create_sql(store->arena, &topology, store->config->database,
                                                   store->prefixes, table)))
            PUSH(store->diags->arena, store->tables, metadata_name(store->prefixes, table));
    }
    return !store->has_failed;
}

int64_t sensor_store_now(const SensorStore *store)
{
    return clock_ms() + store->clock_offset_ms;
}

bool sensor_store_has(const SensorStore *store, MetadataTable table)
{
    return strings_contain(&store->tables, metadata_name(store->prefixes, table));
}

Sql sensor_store_table(const SensorStore *store, MetadataTable table)
{
    return SQL_FORMAT(store->arena, "?.?", NAME(store->config->database),
                      NAME(metadata_name(store->prefixes, table)));
}

/* NULL if there is nothing to read. */
static Sql selection(const SensorStore *store, MetadataTable table, Sql columns, Sql rest)
{
    if (store->has_failed || !sensor_store_has(store, table))
        return NULL;
    return SQL_FORMAT(store->arena, "SELECT ? FROM ?\n?", columns, sensor_store_table(store, table),
                      rest);
}

Rows sensor_store_rows(SensorStore *store, MetadataTable table, size_t width, Sql columns, Sql rest)
{
    Sql sql = selection(store, table, columns, rest);
    Reply reply = {0};
    Rows rows = sql ? client_read_rows(store->client, store->arena, sql, width, &reply) : (Rows){0};
    was_read(store, &reply);
    return rows;
}

json_t *sensor_store_objects(SensorStore *store, MetadataTable table, Sql columns, Sql rest)
{
    Sql sql = selection(store, table, columns, rest);
    Reply reply = {0};
    json_t *objects = sql ? client_read_objects(store->client, store->arena, sql, &reply) : NULL;
    was_read(store, &reply);
    return objects ? objects : json_array();
}

Sql sensor_store_insertion(const SensorStore *store, MetadataTable table, json_t *rows)
{
    SqlBuf sql = {.arena = store->arena};
    SQL(&sql, "INSERT INTO ? FORMAT JSONEachRow\n", sensor_store_table(store, table));
    if (json_is_object(rows))
        sql_add_row(&sql, rows);
    for (size_t i = 0; i < json_array_size(rows); i++)
        sql_add_row(&sql, json_array_get(rows, i));
    json_decref(rows);
    return sql_built(&sql);
}

static Reply send_change(SensorStore *store, Sql sql)
{
    static Setting at_once = {"async_insert", "0"};
    Request request = {sql, {&at_once, 1, 1}, .timeout_ms = WRITE_TIMEOUT_MS};
    return client_send(store->client, store->arena, &request);
}

bool sensor_store_write(SensorStore *store, Sql sql)
{
    if (store->has_failed)
        return false;
    Reply reply = send_change(store, sql);
    return went_well(store, &reply, "write the sensors' records", "CREATE TABLE, INSERT");
}

bool sensor_store_delete(SensorStore *store, MetadataTable table, Sql condition)
{
    if (store->has_failed)
        return false;
    Reply reply = send_change(store, SQL_FORMAT(store->arena, "ALTER TABLE ? DELETE WHERE ?",
                                                sensor_store_table(store, table), condition));
    return went_well(store, &reply, "delete the sensors' old ticks", "ALTER DELETE");
}

bool sensor_store_insert(SensorStore *store, MetadataTable table, json_t *rows)
{
    return sensor_store_write(store, sensor_store_insertion(store, table, rows));
}

/* A renamed project has the same manifests under both of its names. */
Strings sensor_store_neighbours(SensorStore *store)
{
    Rows rows = sensor_store_rows(
        store, MANIFESTS_TABLE, 1, LITERAL("project_identity"),
        SQL_FORMAT(store->arena,
                   "GROUP BY project_identity HAVING countIf((" MANIFEST_KEY ") IN (\n"
                   "  SELECT " MANIFEST_KEY " FROM ? WHERE project_identity = ?)) = 0",
                   sensor_store_table(store, MANIFESTS_TABLE), TEXT(store->config->name)));
    Strings names = {0};
    EACH(i, rows)
        PUSH(store->arena, names, rows.items[i].items[0]);
    return names;
}

json_t *sensor_time_json(Arena *arena, int64_t milliseconds)
{
    return json_text(utc_text(arena, milliseconds));
}

Sql sensor_time_sql(Arena *arena, int64_t milliseconds)
{
    return SQL_FORMAT(arena, "fromUnixTimestamp64Milli(toInt64(?))",
                      NUMBER(milliseconds > 0 ? milliseconds : 0));
}
