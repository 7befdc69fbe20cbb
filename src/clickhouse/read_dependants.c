#include "clickhouse/read_dependants.h"

#include "base/text.h"
#include "catalog/dependants.h"
#include "clickhouse/read_relations.h"
#include "sql/lexer.h"
#include "sql/quote.h"

static void add(const Catalog *catalog, const char *relation, Dependant dependant)
{
    Map *of = &catalog->dependants->of;
    DependantList *list = map_get(of, relation);
    if (!list)
        map_put(of, relation, list = NEW(catalog->arena, DependantList));
    EACH(i, *list) {
        if (text_equal(list->items[i].database, dependant.database) &&
            text_equal(list->items[i].name, dependant.name))
            return;
    }
    PUSH(catalog->arena, *list, dependant);
}

static Reply read_checks(Client *client, const Catalog *catalog)
{
    Reply reply;
    Rows rows =
        client_read_rows(client, catalog->arena,
                         LITERAL("SELECT toUInt8(getSetting('check_table_dependencies')),"
                                 " toUInt8(getSetting('check_referential_table_dependencies'))"),
                         2, &reply);
    EACH(i, rows) {
        catalog->dependants->checks_loading |= text_integer(rows.items[i].items[0]) != 0;
        catalog->dependants->checks_naming |= text_integer(rows.items[i].items[1]) != 0;
    }
    return reply;
}

/* The server lists these itself, also those in databases that the user may not see. */
static Reply read_loading(Client *client, const Catalog *catalog)
{
    Strings needed = {0};
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        if (relation->has_dependants)
            PUSH(catalog->arena, needed, relation->name);
    }
    Reply reply = {0};
    if (needed.count == 0)
        return reply;
    Sql sql = SQL_FORMAT(catalog->arena,
                         "SELECT name, its_database, its_name, toUInt8((its_database, its_name) IN"
                         " (SELECT database, name FROM system.tables WHERE " ORDINARY_DATABASES_SQL
                         " AND engine = 'Dictionary')) FROM system.tables"
                         " ARRAY JOIN loading_dependent_database AS its_database, "
                         "loading_dependent_table AS its_name"
                         " WHERE database = ? AND name IN (?) ORDER BY 1, 2, 3",
                         TEXT(catalog->database), sql_texts(catalog->arena, &needed));
    Rows rows = client_read_rows(client, catalog->arena, sql, 4, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        add(catalog, cells[0],
            (Dependant){cells[1], cells[2], text_integer(cells[3]) ? "Dictionary" : NULL, true});
    }
    return reply;
}

/* The server spells a table as database.table in a query, and as 'database', 'table' among the
 * arguments of an engine or a table function. */
static void add_named(const Catalog *catalog, Dependant dependant, const char *definition)
{
    Arena *arena = catalog->arena;
    SqlLexer lexer = sql_lexer(span_of_text(arena, definition));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;) {
        SqlLexer ahead = lexer;
        if (!sql_token_is(sql_scan_significant(&ahead), token.kind == TOKEN_STRING ? "," : ".") ||
            !text_equal(sql_token_value(arena, token, NULL), catalog->database))
            continue;
        const char *name = sql_token_value(arena, sql_scan_significant(&ahead), NULL);
        if (!text_equal(dependant.database, catalog->database) || !text_equal(dependant.name, name))
            add(catalog, name, dependant);
    }
}

static Reply read_naming(Client *client, const Catalog *catalog)
{
    Sql sql =
        SQL_FORMAT(catalog->arena,
                   "SELECT database, name, engine, create_table_query FROM system.tables"
                   " WHERE " ORDINARY_DATABASES_SQL " AND database != ? AND engine IN ('View',"
                   " 'MaterializedView', 'Buffer', 'Distributed', 'Alias') ORDER BY database, name",
                   TEXT(catalog->database));
    Reply reply;
    Rows rows = client_read_rows(client, catalog->arena, sql, 4, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        add_named(catalog, (Dependant){cells[0], cells[1], cells[2], false}, cells[3]);
    }
    return reply;
}

/* These queries can trip over a table that is being dropped, in any database. */
static Reply on_every_node(Client *client, const Catalog *catalog,
                           Reply (*read)(Client *, const Catalog *))
{
    enum { ATTEMPTS = 5 };
    Reply reply = {0};
    for (size_t i = 0; !reply.failure && i < client_node_count(client); i++) {
        int attempts = 0;
        do
            reply = read(client_node(client, i), catalog);
        while (reply.failure == FAILURE_SERVER && ++attempts < ATTEMPTS);
    }
    return reply;
}

Reply dependants_read_naming(Client *client, const Catalog *catalog)
{
    if (catalog->dependants->has_naming)
        return (Reply){0};
    catalog->dependants->has_naming = true;
    EACH(i, catalog->relations.entries) {
        const Relation *own = catalog->relations.entries.items[i].value;
        if (own->engine && !text_ends_with(own->engine, "MergeTree"))
            add_named(catalog, (Dependant){own->database, own->name, own->engine, false},
                      own->definition);
    }
    return on_every_node(client, catalog, read_naming);
}

Reply dependants_read(Client *client, Catalog *catalog)
{
    Arena *arena = catalog->arena;
    catalog->dependants = NEW(arena, Dependants);
    *catalog->dependants = (Dependants){.of.arena = arena};
    Reply reply = on_every_node(client, catalog, read_checks);
    if (!reply.failure)
        reply = on_every_node(client, catalog, read_loading);
    return reply.failure || !catalog->dependants->checks_naming
               ? reply
               : dependants_read_naming(client, catalog);
}

bool catalog_read_all_dependants(Client *client, Diags *diags, const Catalog *catalog)
{
    Reply reply = dependants_read_naming(client, catalog);
    if (reply.failure)
        client_report(client, diags, &reply, "read the views of other databases");
    return !reply.failure;
}
