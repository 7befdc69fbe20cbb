#include "schema/table_spec.h"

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

Sql table_create_sql(Arena *arena, Sql table, const TableSpec *spec, const char *comment)
{
    SqlBuf out = {.arena = arena};
    SQL(&out, "CREATE TABLE ? (", table);
    EACH(i, spec->columns) {
        const Column *column = &spec->columns.items[i];
        SQL(&out, "?\n  ? ?", LITERAL_IF(i, ","), NAME(column->name), sql_parsed(column->type));
    }
    SQL(&out, "\n)\nENGINE = ?\nORDER BY (?)", sql_parsed(spec->engine),
        sql_parsed(spec->order_by));
    if (spec->partition_by)
        SQL(&out, "\nPARTITION BY ?", sql_parsed(spec->partition_by));
    if (spec->ttl)
        SQL(&out, "\nTTL ?", sql_parsed(spec->ttl));
    if (spec->settings.count > 0)
        SQL(&out, "\nSETTINGS ?", settings_sql(arena, &spec->settings));
    if (comment)
        SQL(&out, "\nCOMMENT ?", TEXT(comment));
    return sql_built(&out);
}

TableSpec table_declarable_parts(Arena *arena, const TableSpec *spec)
{
    TableSpec parts = *spec;
    parts.primary_key = parts.sample_by = NULL;
    parts.elements = (TableElements){0};
    parts.columns = (Columns){0};
    EACH(i, spec->columns) {
        Column column = spec->columns.items[i];
        column.codec = column.ttl = column.comment = NULL;
        PUSH(arena, parts.columns, column);
    }
    return parts;
}
