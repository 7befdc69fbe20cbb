#include "import/named_tables.h"

#include "base/text.h"
#include "sql/functions.h"
#include "sql/parser.h"

#include <string.h>

NamedTable table_named(const Catalog *catalog, const char *database, const char *name)
{
    const Relation *relation =
        text_equal(database, catalog->database)
            ? map_get(&catalog->relations, name)
            : map_get(&catalog->elsewhere,
                      sql_text(SQL_FORMAT(catalog->arena, "?.?", NAME(database), NAME(name))));
    return (NamedTable){database, name, relation && relation->engine ? relation : NULL};
}

bool node_follows_in(Arena *arena, const SqlNode *node)
{
    static const char *const functions[] = {"in", "notIn", "globalIn", "globalNotIn"};
    const SqlNode *call = node->parent;
    const char *called = call && node != call->first ? sql_called_function(arena, call) : NULL;
    for (size_t i = 0; i < COUNT(functions); i++) {
        if (text_equal(called, functions[i]))
            return true;
    }
    return false;
}

bool node_is_looked_in(const SqlNode *node)
{
    const SqlNode *call = node->parent;
    return call && call->kind == AST_CALL && node == call->first &&
           (text_starts_with(call->text, "dictGet") || text_equal(call->text, "dictHas") ||
            text_equal(call->text, "dictIsIn") || text_starts_with(call->text, "joinGet"));
}

static NamedTable named_in_text(const Catalog *catalog, const char *text)
{
    const char *dot = strchr(text, '.');
    return dot ? table_named(catalog, text_copy_bytes(catalog->arena, text, (size_t)(dot - text)),
                             dot + 1)
               : table_named(catalog, catalog->database, text);
}

/* After IN, `a.b` may as well be a column that holds an array. */
NamedTable table_named_by(const Catalog *catalog, const SqlNode *node)
{
    if (node->kind == AST_STRING && node_is_looked_in(node))
        return named_in_text(catalog, node->text);
    if (node->kind != AST_NAME || node->first != node->last || !node->parent || sql_find_cte(node))
        return (NamedTable){0};
    NamedTable table = node->first ? table_named(catalog, node->text, node->first->text)
                                   : table_named(catalog, catalog->database, node->text);
    bool is_table = node->parent->kind == AST_TABLE && node == node->parent->first;
    if (is_table || node_is_looked_in(node) ||
        (node->first && table.relation && node_follows_in(catalog->arena, node)))
        return table;
    return (NamedTable){0};
}

const Relation *relation_behind(const Relation *relation)
{
    bool has_table = relation_is(relation, "MaterializedView") && relation->target;
    return has_table && relation->target->engine ? relation->target : relation;
}

/* Distributed('cluster', 'database', 'table' ...) */
NamedTable relation_spread_over(const Catalog *catalog, const Relation *relation)
{
    const SqlNode *call =
        relation_is(relation, "Distributed")
            ? sql_try_parse(catalog->arena, sql_parse_engine, relation->engine_sql)
            : NULL;
    const SqlNode *database = call && call->first ? call->first->next : NULL;
    return database && database->next && database->kind == AST_STRING
               ? table_named(catalog, database->text, relation->spread.table)
               : (NamedTable){0};
}

const char *relation_public_name(const Relation *relation)
{
    return relation->holder ? relation->holder->name : relation->name;
}
