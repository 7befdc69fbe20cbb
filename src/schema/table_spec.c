#include "schema/table_spec.h"

#include "base/map.h"
#include "base/text.h"
#include "sql/quote.h"

const Column *columns_find(const Columns *columns, const char *name)
{
    EACH(i, *columns) {
        if (text_equal(columns->items[i].name, name))
            return &columns->items[i];
    }
    return NULL;
}

Strings columns_names(Arena *arena, const Columns *columns)
{
    Strings names = {0};
    EACH(i, *columns)
        PUSH(arena, names, columns->items[i].name);
    return names;
}

const char *const column_kind_words[] = {"DEFAULT", "MATERIALIZED", "ALIAS"};
const char *const column_kind_keys[] = {"default", "materialized", "alias"};

static void put_clause(SqlBuf *out, Sql start, const char *sql)
{
    if (sql)
        SQL(out, "??", start, sql_parsed(sql));
}

Sql column_sql(Arena *arena, const Column *column)
{
    SqlBuf out = {.arena = arena};
    SQL(&out, "? ?", NAME(column->name), sql_parsed(column->type));
    if (column->default_sql)
        SQL(&out, " ? ?", sql_parsed(column_kind_words[column->kind]),
            sql_parsed(column->default_sql));
    put_clause(&out, LITERAL(" COMMENT "), column->comment);
    put_clause(&out, LITERAL(" "), column->codec);
    put_clause(&out, LITERAL(" TTL "), column->ttl);
    return sql_built(&out);
}

Sql element_sql(Arena *arena, const TableElement *element)
{
    return SQL_FORMAT(arena, "? ? ?",
                      element->part == PART_INDEX ? LITERAL("INDEX") : LITERAL("PROJECTION"),
                      NAME(element->name), sql_parsed(element->definition));
}

Sql table_entries_sql(Arena *arena, const TableSpec *spec)
{
    SqlList entries = {0};
    EACH(i, spec->columns)
        PUSH(arena, entries, column_sql(arena, &spec->columns.items[i]));
    EACH(i, spec->elements)
        PUSH(arena, entries, element_sql(arena, &spec->elements.items[i]));
    return sql_join(arena, &entries, LITERAL(",\n  "));
}

Sql table_clauses_sql(Arena *arena, const TableSpec *spec)
{
    SqlBuf out = {.arena = arena};
    SQL(&out, "ENGINE = ?", sql_parsed(spec->engine));
    if (spec->order_by)
        SQL(&out, "\nORDER BY (?)", sql_parsed(spec->order_by));
    if (spec->primary_key)
        SQL(&out, "\nPRIMARY KEY (?)", sql_parsed(spec->primary_key));
    put_clause(&out, LITERAL("\nPARTITION BY "), spec->partition_by);
    put_clause(&out, LITERAL("\nSAMPLE BY "), spec->sample_by);
    put_clause(&out, LITERAL("\nTTL "), spec->ttl);
    if (spec->settings.count > 0)
        SQL(&out, "\nSETTINGS ?", settings_sql(arena, &spec->settings));
    return sql_built(&out);
}

Sql table_create_sql(Arena *arena, Sql table, const TableSpec *spec, const char *comment)
{
    SqlBuf out = {.arena = arena};
    SQL(&out, "CREATE TABLE ? (\n  ?\n)\n?", table, table_entries_sql(arena, spec),
        table_clauses_sql(arena, spec));
    if (comment)
        SQL(&out, "\nCOMMENT ?", TEXT(comment));
    return sql_built(&out);
}

static Columns columns_taking(Arena *arena, const Columns *columns, const Columns *others,
                              bool takes_all)
{
    Map by_name = {.arena = arena};
    EACH(i, *others)
        map_put(&by_name, others->items[i].name, &others->items[i]);
    Columns result = {0};
    EACH(i, *columns) {
        Column column = columns->items[i];
        const Column *found = map_get(&by_name, column.name), other = found ? *found : (Column){0};
        column.comment = other.comment;
        column.codec = takes_all ? other.codec : column.codec;
        column.ttl = takes_all ? other.ttl : column.ttl;
        PUSH(arena, result, column);
    }
    return result;
}

TableSpec table_with_details(Arena *arena, const TableSpec *spec, const TableSpec *details)
{
    TableSpec result = *spec;
    result.columns = columns_taking(arena, &spec->columns, &details->columns, true);
    result.primary_key = details->primary_key;
    result.sample_by = details->sample_by;
    result.elements = details->elements;
    result.options = details->options;
    result.comment = details->comment;
    return result;
}

TableSpec table_with_comments(Arena *arena, const TableSpec *spec, const TableSpec *other)
{
    TableSpec result = *spec;
    result.columns = columns_taking(arena, &spec->columns, &other->columns, false);
    result.comment = other->comment;
    return result;
}
