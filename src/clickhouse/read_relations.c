/* The server filters system.tables by database, name and engine before it makes a row, unless one
 * condition mixes the database with another of them. Any column but the name costs it about 0.2 ms
 * for a materialized view, and the definition ten times that. So it is asked only once. */
#include "clickhouse/read_relations.h"

#include "base/text.h"
#include "catalog/definition.h"
#include "sql/quote.h"

#define STATE_COLUMNS                                                                              \
    "database, name, engine, total_rows, total_bytes, comment,"                                    \
    " toUnixTimestamp(metadata_modification_time), "                                               \
    "notEmpty(loading_dependent_table), " DEFINITION_STAMP_SQL
#define ALL_COLUMNS                                                                                \
    STATE_COLUMNS ", if(endsWith(engine, 'View') OR engine = 'Dictionary', create_table_query,"    \
                  " engine_full), if(endsWith(engine, 'MergeTree'), create_table_query, NULL)"

enum {
    AT_DATABASE,
    AT_NAME,
    AT_ENGINE,
    AT_ROWS,
    AT_BYTES,
    AT_COMMENT,
    AT_MODIFIED,
    AT_HAS_DEPENDANTS,
    AT_STAMP,
    STATE_WIDTH,
    AT_DEFINITION = STATE_WIDTH,
    AT_CREATE_SQL,
    ALL_WIDTH
};

#define COLUMN_COLUMNS "table, name, type, default_kind, default_expression"

/* A list of more names might not fit in a query. */
enum { MOST_NAMED = 250 };

typedef struct {
    Client *client;
    Arena *arena;
    Catalog *catalog;
    RelationCounts counts;
    const DefinitionCache *cache;
    StampedRelations found;
    Reply reply; /* the last one */
} RelationReading;

/* No rows once something has failed. */
static Rows ask(RelationReading *reading, Sql sql, size_t width)
{
    return reading->reply.failure
               ? (Rows){0}
               : client_read_rows(reading->client, reading->arena, sql, width, &reading->reply);
}

/* The server runs each SELECT of a union on a thread of its own. */
static void add_parts(Arena *arena, SqlList *parts, Sql select, int64_t relations)
{
    enum { RELATIONS_A_PART = 100, MOST_PARTS = 4 };
    int64_t wanted = relations / RELATIONS_A_PART;
    int count = wanted < MOST_PARTS ? (int)wanted : MOST_PARTS;
    if (count < 2)
        PUSH(arena, *parts, select);
    for (int i = 0; count >= 2 && i < count; i++)
        PUSH(arena, *parts,
             SQL_FORMAT(arena, "? AND cityHash64(name) % ? = ?", select, NUMBER(count), NUMBER(i)));
}

static Sql relations_sql(const RelationReading *reading, Sql columns, Sql filter,
                         RelationCounts counts)
{
    Arena *arena = reading->arena;
    const char *database = reading->catalog->database;
    SqlList parts = {0};
    add_parts(arena, &parts,
              SQL_FORMAT(arena, "SELECT ? FROM system.tables WHERE database = ??", columns,
                         TEXT(database), filter),
              counts.own);
    if (reading->counts.elsewhere > 0)
        add_parts(arena, &parts,
                  SQL_FORMAT(arena,
                             "SELECT ? FROM system.tables WHERE " ORDINARY_DATABASES_SQL
                             " AND database != ? AND engine IN ('MaterializedView', 'Kafka',"
                             " 'Buffer', 'RabbitMQ', 'NATS', 'S3Queue', 'AzureQueue', 'FileLog')?",
                             columns, TEXT(database), filter),
                  counts.elsewhere);
    return SQL_FORMAT(arena, "SELECT * FROM (?) ORDER BY database, name",
                      sql_join(arena, &parts, LITERAL("\nUNION ALL ")));
}

static Relation *add_relation(RelationReading *reading, const char **state, const char *definition,
                              const char *create_sql)
{
    Relation *relation = catalog_add(reading->catalog, state[AT_DATABASE], state[AT_NAME],
                                     state[AT_ENGINE], definition);
    relation->rows = text_integer(state[AT_ROWS]);
    relation->bytes = relation->node_bytes = text_integer(state[AT_BYTES]);
    relation->comment = state[AT_COMMENT];
    relation->modified_at = text_integer(state[AT_MODIFIED]) * 1000;
    relation->has_dependants = text_integer(state[AT_HAS_DEPENDANTS]);
    relation->create_sql = create_sql;
    PUSH(reading->arena, reading->found, (StampedRelation){relation, state[AT_STAMP]});
    return relation;
}

static void add_defined(RelationReading *reading, const char **cells)
{
    add_relation(reading, cells, cells[AT_DEFINITION], cells[AT_CREATE_SQL]);
}

static Column column_of(const char **cells)
{
    ColumnKind kind = text_equal(cells[3], "MATERIALIZED") ? COLUMN_MATERIALIZED
                      : text_equal(cells[3], "ALIAS")      ? COLUMN_ALIAS
                                                           : COLUMN_STORED;
    return (Column){cells[1], cells[2], kind, .default_sql = *cells[4] ? cells[4] : NULL};
}

/* Those of a model's view are its table's again, and would double the work. */
static bool wants_columns(const Relation *relation)
{
    return relation &&
           !(relation_is(relation, "MaterializedView") && text_starts_with(relation->name, "mv__"));
}

static void read_columns(RelationReading *reading, Sql tables)
{
    Rows rows = ask(reading,
                    SQL_FORMAT(reading->arena,
                               "SELECT " COLUMN_COLUMNS " FROM system.columns WHERE database = ?"
                               " AND default_kind != 'EPHEMERAL' AND (?) ORDER BY table, position",
                               TEXT(reading->catalog->database), tables),
                    5);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        Relation *relation = map_get(&reading->catalog->relations, cells[0]);
        if (wants_columns(relation))
            PUSH(reading->arena, relation->columns, column_of(cells));
    }
}

static void read_whole(RelationReading *reading)
{
    Arena *arena = reading->arena;
    Rows rows =
        ask(reading, relations_sql(reading, LITERAL(ALL_COLUMNS), LITERAL(""), reading->counts),
            ALL_WIDTH);
    Strings lookalikes = {0};
    PUSH(arena, lookalikes, "");
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        add_defined(reading, cells);
        if (text_starts_with(cells[AT_NAME], "mv__") &&
            !text_equal(cells[AT_ENGINE], "MaterializedView"))
            PUSH(arena, lookalikes, cells[AT_NAME]);
    }
    read_columns(reading, SQL_FORMAT(arena, "NOT startsWith(table, 'mv__') OR table IN (?)",
                                     sql_texts(arena, &lookalikes)));
}

static const CachedDefinition *cached_of(const RelationReading *reading, const char **state)
{
    return definition_cache_find(reading->cache, state[AT_DATABASE], state[AT_NAME],
                                 state[AT_STAMP]);
}

static const char *key_of(Arena *arena, const char **cells)
{
    return sql_text(SQL_FORMAT(arena, "?.?", NAME(cells[AT_DATABASE]), NAME(cells[AT_NAME])));
}

/* The whole rows of the relations with these names, by key_of. */
static Map read_named(RelationReading *reading, const Strings *names)
{
    Arena *arena = reading->arena;
    Map found = {.arena = arena};
    Sql filter = SQL_FORMAT(arena, " AND name IN (?)", sql_texts(arena, names));
    Sql sql = relations_sql(reading, LITERAL(ALL_COLUMNS), filter, (RelationCounts){0});
    Rows rows = names->count > 0 ? ask(reading, sql, ALL_WIDTH) : (Rows){0};
    EACH(i, rows)
        map_put(&found, key_of(arena, rows.items[i].items), rows.items[i].items);
    return found;
}

/* Returns false, and has added nothing, if too much has changed for the cache to help. */
static bool read_changes(RelationReading *reading)
{
    Arena *arena = reading->arena;
    Rows states =
        ask(reading, relations_sql(reading, LITERAL(STATE_COLUMNS), LITERAL(""), reading->counts),
            STATE_WIDTH);
    Strings changed = {0}, own_changed = {0};
    EACH(i, states) {
        if (!cached_of(reading, states.items[i].items))
            PUSH(arena, changed, states.items[i].items[AT_NAME]);
    }
    if (changed.count > MOST_NAMED)
        return false;
    Map fresh = read_named(reading, &changed);
    EACH(i, states) {
        const char **state = states.items[i].items;
        const CachedDefinition *cached = cached_of(reading, state);
        const char **cells = cached ? NULL : map_get(&fresh, key_of(arena, state));
        if (cached)
            add_relation(reading, state, cached->definition, cached->create_sql)->columns =
                cached->columns;
        if (cells)
            add_defined(reading, cells);
        if (cells && text_equal(cells[AT_DATABASE], reading->catalog->database))
            PUSH(arena, own_changed, cells[AT_NAME]);
    }
    if (own_changed.count > 0)
        read_columns(reading, SQL_FORMAT(arena, "table IN (?)", sql_texts(arena, &own_changed)));
    return true;
}

/* Such a table is named after its view's UUID, or in an Ordinary database after the view. */
static void read_inner_tables(RelationReading *reading)
{
    Catalog *catalog = reading->catalog;
    bool has_any = false;
    EACH(i, catalog->relations.entries)
        has_any |= text_starts_with(catalog->relations.entries.items[i].key, INNER_TABLE_PREFIX);
    Sql sql = SQL_FORMAT(reading->arena,
                         "SELECT name, if(empty(uuid), '.inner.' || name, '.inner_id.' || "
                         "toString(uuid)) FROM system.tables WHERE database = ?"
                         " AND engine = 'MaterializedView'",
                         TEXT(catalog->database));
    Rows rows = has_any ? ask(reading, sql, 2) : (Rows){0};
    EACH(i, rows)
        catalog_tie_inner_table(catalog, rows.items[i].items[0], rows.items[i].items[1]);
}

Reply relations_read(Client *client, Catalog *catalog, RelationCounts counts,
                     const DefinitionCache *cache)
{
    RelationReading reading = {client, catalog->arena, catalog, counts, .cache = cache};
    if (cache->by_stamp.entries.count == 0 || !read_changes(&reading))
        read_whole(&reading);
    read_inner_tables(&reading);
    if (!reading.reply.failure)
        definition_cache_save(cache, &reading.found);
    return reading.reply;
}

/* Each is asked for alone, since listing a database of another engine would ask a foreign server.
 */
Reply relations_read_adopted(Client *client, Catalog *catalog, const char *name)
{
    RelationReading reading = {client, catalog->arena, .catalog = catalog};
    Relation *table = catalog_mention_adopted(catalog, name);
    Rows rows = ask(&reading,
                    SQL_FORMAT(reading.arena, "SELECT " ALL_COLUMNS " FROM system.tables WHERE ?",
                               target_table_filter(catalog, LITERAL("name"), name)),
                    ALL_WIDTH);
    if (rows.count > 0 && !table->engine)
        add_defined(&reading, rows.items[0].items);
    rows = ask(&reading,
               SQL_FORMAT(reading.arena,
                          "SELECT " COLUMN_COLUMNS " FROM system.columns WHERE ?"
                          " AND default_kind != 'EPHEMERAL' ORDER BY position",
                          target_table_filter(catalog, LITERAL("table"), name)),
               5);
    EACH(i, rows)
        PUSH(reading.arena, table->columns, column_of(rows.items[i].items));
    return reading.reply;
}
