#include "clickhouse/inspect.h"

#include "base/text.h"
#include "catalog/definition.h"
#include "catalog/metadata.h"
#include "clickhouse/codes.h"
#include "clickhouse/read_relations.h"
#include "clickhouse/read_topology.h"
#include "clickhouse/version.h"
#include "sql/quote.h"

#include <string.h>

enum { ATTEMPTS = 10 };

typedef struct {
    Client *client;
    Arena *arena;
    const Config *config;
    const Strings *adopted;
    const RecordReader *records;
    Topology topology;
    bool is_home; /* the node has the metadata tables */
    Catalog *catalog;
    const char *version; /* the server's, once it is known */
    RelationCounts counts;
    bool is_locked; /* by this run or another */
    Reply reply;    /* the last one */
} Inspection;

/* False if the query failed or its rows are not `width` cells wide. */
static bool ask(Inspection *inspection, Sql sql, size_t width, Rows *rows)
{
    *rows = client_read_rows(inspection->client, inspection->arena, sql, width, &inspection->reply);
    return !inspection->reply.failure;
}

/* For what the user may not be allowed to read: a refusal is fine, a lost server is not. */
static bool is_reachable(const Inspection *inspection)
{
    return inspection->reply.failure == FAILURE_NONE || inspection->reply.failure == FAILURE_SERVER;
}

/* What is planned under the lock is run, and while another run holds it, definitions change. */
static bool read_relations(Inspection *inspection)
{
    DefinitionCache cache = definition_cache_open(inspection->arena, inspection->client,
                                                  inspection->config, inspection->version);
    if (!inspection->is_locked)
        definition_cache_load(&cache);
    inspection->reply =
        relations_read(inspection->client, inspection->catalog, inspection->counts, &cache);
    for (size_t i = 0; !inspection->reply.failure && i < inspection->adopted->count; i++)
        inspection->reply = relations_read_adopted(inspection->client, inspection->catalog,
                                                   inspection->adopted->items[i]);
    return !inspection->reply.failure;
}

/* A table that was dropped between the two queries has no columns. */
static bool is_consistent(const Catalog *catalog)
{
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        if (relation->engine && text_ends_with(relation->engine, "MergeTree") &&
            relation->columns.count == 0 && !metadata_has_prefix(relation->name))
            return false;
    }
    return true;
}

/* A detached table is not in system.tables, and system.detached_tables is not on every server. The
 * trace that a paused source leaves is a view that reads a table which is not there. */
static bool read_paused_sources(Inspection *inspection)
{
    Catalog *catalog = inspection->catalog;
    for (size_t i = 0; is_reachable(inspection) && i < catalog->relations.entries.count; i++) {
        const Relation *table = catalog->relations.entries.items[i].value;
        if (table->engine || !text_starts_with(table->name, "kafka__"))
            continue;
        Rows rows;
        Sql sql = SQL_FORMAT(inspection->arena, "SHOW CREATE TABLE ?.?", NAME(catalog->database),
                             NAME(table->name));
        if (ask(inspection, sql, 1, &rows) && rows.count > 0)
            catalog_add(catalog, catalog->database, table->name, "Kafka", rows.items[0].items[0])
                ->is_detached = true;
    }
    return is_reachable(inspection);
}

/* An exception names each view that the insert went through, the innermost first. */
static const Relation *find_failing_view(const Catalog *catalog, const char *exception)
{
    static const char words[] = "while pushing to view ";
    const char *place = strstr(exception, words);
    if (!place)
        return NULL;
    place += strlen(words);
    const char *name = text_copy_bytes(catalog->arena, place, strcspn(place, " :\n"));
    Strings parts = text_split(catalog->arena, name, ".`");
    return parts.count == 2 && text_equal(parts.items[0], catalog->database)
               ? catalog_relation(catalog, parts.items[1])
               : NULL;
}

static bool read_activity(Inspection *inspection)
{
    Catalog *catalog = inspection->catalog;
    const char *unlisted = catalog->topology.unlisted;
    Rows rows;
    Sql sql = SQL_FORMAT(
        inspection->arena, "SELECT table, ? AS error, 1 FROM ? WHERE database = ? AND error != ''",
        LITERAL(CONSUMER_ERROR_SQL),
        topology_system_table(inspection->arena, unlisted, LITERAL("kafka_consumers")),
        TEXT(catalog->database));
    catalog->sees_consumers = ask(inspection, sql, 3, &rows);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        Relation *table = map_get(&catalog->relations, cells[0]);
        if (!table)
            continue;
        table->consumer_error = client_reason(inspection->client, inspection->arena, cells[1]);
        table->failing_view = find_failing_view(catalog, cells[1]);
        table->cannot_parse = strstr(cells[1], "while parsing Kafka message") != NULL;
    }
    if (!is_reachable(inspection))
        return false;
    sql = SQL_FORMAT(inspection->arena, "SELECT query_id, query_kind, elapsed FROM ? LIMIT 0",
                     topology_system_table(inspection->arena, unlisted, LITERAL("processes")));
    catalog->sees_inserts = ask(inspection, sql, 3, &rows);
    return is_reachable(inspection);
}

/* No table says that a consumer is stopped. The sign is that it has a view to feed and need not
 * wait for a thread, yet has not been used for many times the half second that it rests. */
static bool read_stopped_sources(Inspection *inspection)
{
    Catalog *catalog = inspection->catalog;
    Sql sql = SQL_FORMAT(
        inspection->arena,
        "SELECT table FROM system.kafka_consumers WHERE database = ? AND notEmpty(dependencies)"
        " AND empty(missing_dependencies) AND (database, table) NOT IN (SELECT database, table"
        " FROM system.background_schedule_pool WHERE executing OR scheduled)"
        " GROUP BY table HAVING NOT max(is_currently_used)"
        " AND toUnixTimestamp(max(last_used)) BETWEEN 1 AND toUnixTimestamp(now()) - 5",
        TEXT(catalog->database));
    Rows rows;
    bool is_read = ask(inspection, sql, 1, &rows);
    EACH(i, rows) {
        Relation *table = map_get(&catalog->relations, rows.items[i].items[0]);
        if (table && !settings_find(&table->settings, "kafka_consumer_reschedule_ms"))
            table->is_stopped = true;
    }
    return is_read;
}

static bool has_consumer(const Catalog *catalog)
{
    EACH(i, catalog->relations.entries) {
        if (relation_is(catalog->relations.entries.items[i].value, "Kafka"))
            return true;
    }
    return false;
}

/* A server that is too old for SYSTEM STOP does not know its grant either. The wait after it reads
 * the same tables as read_stopped_sources. */
static bool read_stopping(Inspection *inspection)
{
    Catalog *catalog = inspection->catalog;
    if (topology_has_peers(&catalog->topology) || catalog->topology.kind != DATABASE_LOCAL)
        return true;
    bool has_any = has_consumer(catalog);
    if (has_any && !read_stopped_sources(inspection))
        return is_reachable(inspection);
    Sql sql = SQL_FORMAT(
        inspection->arena, "CHECK GRANT SYSTEM STREAMING ENGINES ON ?.*?", NAME(catalog->database),
        has_any
            ? LITERAL("")
            : LITERAL(
                  ", SELECT ON system.kafka_consumers, SELECT ON system.background_schedule_pool"));
    Rows rows;
    catalog->stops_consumers =
        ask(inspection, sql, 1, &rows) && rows.count > 0 && text_integer(rows.items[0].items[0]);
    return is_reachable(inspection);
}

static bool read_mutations(Inspection *inspection)
{
    Catalog *catalog = inspection->catalog;
    Sql sql = SQL_FORMAT(
        inspection->arena,
        "SELECT if(database = ?, table, concat(database, '.', table)) AS key,"
        " leftUTF8(argMin(command, create_time), 200) FROM system.mutations"
        " WHERE (database = ? ?) AND NOT is_done AND NOT match(command, ?) GROUP BY key",
        TEXT(catalog->database), TEXT(catalog->database),
        inspection->adopted->count ? SQL_FORMAT(inspection->arena, "OR key IN (?)",
                                                sql_texts(inspection->arena, inspection->adopted))
                                   : LITERAL(""),
        TEXT(MUTATION_KEEPS_VALUES));
    Rows rows;
    catalog->sees_mutations = ask(inspection, sql, 2, &rows);
    catalog->mutations.arena = inspection->arena;
    EACH(i, rows)
        map_put(&catalog->mutations, rows.items[i].items[0], rows.items[i].items[1]);
    return is_reachable(inspection);
}

/* A user who may not read that table sees no refresh fail. The exception comes first, since one at
 * the end of an older server's answer would pass for the query's own. */
static bool read_refreshes(Inspection *inspection)
{
    Catalog *catalog = inspection->catalog;
    bool has_any = false;
    EACH(i, catalog->relations.entries)
        has_any |= ((const Relation *)catalog->relations.entries.items[i].value)->is_refreshable;
    if (!has_any)
        return true;
    Rows rows;
    ask(inspection,
        SQL_FORMAT(inspection->arena,
                   "SELECT exception, view FROM system.view_refreshes WHERE database = ? AND "
                   "exception != ''",
                   TEXT(catalog->database)),
        2, &rows);
    EACH(i, rows) {
        Relation *view = map_get(&catalog->relations, rows.items[i].items[1]);
        if (view)
            view->refresh_error =
                client_reason(inspection->client, inspection->arena, rows.items[i].items[0]);
    }
    return is_reachable(inspection);
}

static bool read_drop_limit(Inspection *inspection)
{
    Rows rows;
    ask(inspection,
        LITERAL("SELECT value FROM (SELECT value, 0 AS rank FROM system.settings"
                " WHERE name = 'max_table_size_to_drop' AND changed UNION ALL SELECT value, 1"
                " FROM system.server_settings WHERE name = 'max_table_size_to_drop') ORDER BY rank "
                "LIMIT 1"),
        1, &rows);
    inspection->catalog->drop_limit = rows.count ? text_integer(rows.items[0].items[0]) : 0;
    return is_reachable(inspection);
}

/* A server that will not say is left to refuse the statements themselves. */
static bool is_granted(Inspection *inspection, Sql privileges, Sql tables)
{
    Rows rows;
    Sql sql = SQL_FORMAT(inspection->arena, "CHECK GRANT ? ON ?.?", privileges,
                         NAME(inspection->config->database), tables);
    return !is_reachable(inspection) || !ask(inspection, sql, 1, &rows) || rows.count == 0 ||
           text_integer(rows.items[0].items[0]);
}

#define WORK_GRANTS "ALTER DELETE, TRUNCATE"
#define STORAGE_GRANTS                                                                             \
    "ALTER TTL, ALTER MATERIALIZE TTL, ALTER SETTINGS, ALTER MODIFY COMMENT, "                     \
    "ALTER COLUMN, ALTER INDEX, ALTER PROJECTION"
#define VIEW_GRANTS "ALTER VIEW MODIFY QUERY"

/* What decides how a live table can be changed. */
static bool read_means_of_change(Inspection *inspection)
{
    Catalog *catalog = inspection->catalog;
    Sql all = LITERAL("*");
    bool has_all =
        is_granted(inspection, LITERAL(WORK_GRANTS ", " STORAGE_GRANTS ", " VIEW_GRANTS), all);
    catalog->moves_parts =
        has_all || is_granted(inspection, LITERAL(WORK_GRANTS), LITERAL(WORK_PREFIX "*"));
    catalog->alters_storage = has_all || is_granted(inspection, LITERAL(STORAGE_GRANTS), all);
    catalog->alters_views = has_all || is_granted(inspection, LITERAL(VIEW_GRANTS), all);
    if (!is_reachable(inspection))
        return false;
    Rows rows;
    ask(inspection,
        SQL_FORMAT(inspection->arena,
                   "SELECT filesystemUnreserved(), countIf(engine NOT IN ('Atomic', 'Replicated',"
                   " 'Shared')) FROM system.databases WHERE name = ?",
                   TEXT(catalog->database)),
        2, &rows);
    catalog->free_bytes = rows.count ? text_integer(rows.items[0].items[0]) : 0;
    catalog->exchanges_tables = rows.count == 0 || text_integer(rows.items[0].items[1]) == 0;
    return is_reachable(inspection);
}

static bool read_records(Inspection *inspection)
{
    const RecordReader *records = inspection->records;
    if (inspection->is_home)
        inspection->reply = records->read(inspection->client, inspection->catalog,
                                          inspection->config, records->context);
    return !inspection->is_home || !inspection->reply.failure;
}

/* Only names are counted, since the server has those without a look at each relation. */
static bool read_overview(Inspection *inspection)
{
    const char *database = inspection->config->database;
    Sql sql = SQL_FORMAT(inspection->arena,
                         "SELECT (SELECT count() FROM system.databases WHERE name = ?),"
                         " toUnixTimestamp64Milli(now64(3)), version(), countIf(database = ?),"
                         " countIf(database != ?), countIf(database = ? AND name IN (?, ?))"
                         " FROM system.tables WHERE database = ? OR " ORDINARY_DATABASES_SQL,
                         TEXT(database), TEXT(database), TEXT(database), TEXT(database),
                         TEXT(metadata_name(ONLY_OWN, LOCK_TABLE)),
                         TEXT(metadata_name(ONLY_SQLTIDE, LOCK_TABLE)), TEXT(database));
    Rows rows;
    if (!ask(inspection, sql, 6, &rows))
        return false;
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        inspection->catalog->database_exists = text_integer(cells[0]) > 0;
        inspection->catalog->now = text_integer(cells[1]);
        inspection->version = cells[2];
        inspection->catalog->release = version_release(cells[2]);
        inspection->counts = (RelationCounts){text_integer(cells[3]), text_integer(cells[4])};
        inspection->is_locked |= text_integer(cells[5]) > 0;
    }
    return true;
}

/* The client has read the profile before its first query. */
static void note_overrides(Inspection *inspection)
{
    const Profile *profile = client_known_profile(inspection->client);
    for (size_t i = 0; profile && i < profile->for_writes.count; i++)
        PUSH(inspection->arena, inspection->catalog->overrides, profile->for_writes.items[i]);
}

static bool read_all(Inspection *inspection)
{
    const char *database = inspection->config->database;
    inspection->catalog = catalog_new(inspection->arena, database);
    inspection->catalog->topology = inspection->topology;
    const Connection *connection = client_connection(inspection->client);
    inspection->catalog->login = (Login){text_copy(inspection->arena, connection->username),
                                         text_copy(inspection->arena, connection->password)};
    note_overrides(inspection);
    return read_overview(inspection) && version_is_supported(inspection->version) &&
           read_relations(inspection) && read_paused_sources(inspection) &&
           read_records(inspection) && read_activity(inspection) && read_stopping(inspection) &&
           read_mutations(inspection) && read_refreshes(inspection) &&
           read_drop_limit(inspection) && read_means_of_change(inspection);
}

/* The catalog's own queries can trip over a table that is being dropped. */
static bool raced_with_ddl(const Reply *reply)
{
    enum { TABLE_IS_DROPPED = 218, CANNOT_GET_CREATE_TABLE_QUERY = 390 };
    return reply->failure == FAILURE_SERVER &&
           (reply->code == SERVER_UNKNOWN_TABLE || reply->code == SERVER_UNKNOWN_DATABASE ||
            reply->code == TABLE_IS_DROPPED || reply->code == CANNOT_GET_CREATE_TABLE_QUERY);
}

static Catalog *inspect_node(Inspection inspection, Diags *diags)
{
    const Config *config = inspection.config;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        bool was_read = read_all(&inspection);
        if (!version_check(diags, client_connection(inspection.client), inspection.version))
            return NULL;
        /* Reading may have failed for that very reason. */
        if (is_reachable(&inspection) &&
            !inspection.records->check(inspection.client, diags, inspection.catalog))
            return NULL;
        if (was_read && is_consistent(inspection.catalog))
            return inspection.catalog;
        if (!was_read && !raced_with_ddl(&inspection.reply)) {
            const char *doing = text_format(diags->arena, "read database '%s'", config->database);
            client_report(inspection.client, diags, &inspection.reply,
                          client_doing(inspection.client, diags->arena, doing));
            return NULL;
        }
    }
    Diag *diag =
        diag_error(diags, CODE_CATALOG_CHANGED, NOWHERE,
                   "database '%s' kept changing while it was being read", config->database);
    diag_hint(diag, "wait until whatever is creating or dropping its tables has finished");
    return NULL;
}

Catalog **inspect_nodes(Client *client, Diags *diags, const Config *config, const Strings *adopted,
                        const RecordReader *records)
{
    Inspection inspection = {client, diags->arena, config, adopted, .records = records};
    if (!topology_read(client, diags, config, &inspection.topology))
        return NULL;
    Catalog **catalogs = NEW_ARRAY(diags->arena, Catalog *, client_node_count(client));
    for (size_t i = 0; i < client_node_count(client); i++) {
        inspection.client = client_node(client, i);
        inspection.is_home = i == 0;
        catalogs[i] = inspect_node(inspection, diags);
        if (!catalogs[i])
            return NULL;
        inspection.is_locked = catalog_lock(catalogs[0]);
    }
    return catalogs;
}
