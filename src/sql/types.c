#include "sql/types.h"

#include "base/text.h"
#include "sql/canonical.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Other names for a type, each between bars. Their arguments, as in VARCHAR(20), mean nothing. */
static const struct {
    const char *name, *synonyms;
} synonyms[] = {
    {"int8", "|tinyint|tinyint signed|int1|int1 signed|byte|"},
    {"int16", "|smallint|smallint signed|"},
    {"int32", "|int|int signed|integer|integer signed|mediumint|mediumint signed|"},
    {"int64", "|bigint|bigint signed|signed|"},
    {"uint8", "|tinyint unsigned|int1 unsigned|"},
    {"uint16", "|smallint unsigned|year|"},
    {"uint32", "|int unsigned|integer unsigned|mediumint unsigned|"},
    {"uint64", "|bigint unsigned|unsigned|bit|set|"},
    {"float32", "|float|real|single|"},
    {"float64", "|double|double precision|"},
    {"bool", "|boolean|"},
    {"ipv4", "|inet4|"},
    {"ipv6", "|inet6|"},
    {"string",
     "|string|text|tinytext|mediumtext|longtext|blob|tinyblob|mediumblob|longblob|clob|bytea|char|"
     "nchar|character|varchar|varchar2|nvarchar|varbinary|char varying|nchar varying|"
     "character varying|binary varying|char large object|nchar large object|"
     "character large object|binary large object|national char|national char varying|"
     "national character|national character varying|national character large object|"},
};

static bool is_among(Arena *arena, const char *name, const char *names)
{
    return strstr(names, text_format(arena, "|%s|", name)) != NULL;
}

static bool integer_of(const SqlNode *node, int64_t *value)
{
    return node && node->kind == AST_NUMBER && text_to_integer(node->text, value);
}

/* The server numbers the labels that have no value, sorts by value and picks the width. */
static const char *number_labels(Arena *arena, const char *name, const SqlNode *type,
                                 Strings *items)
{
    int64_t value = 0;
    bool is_wide = false;
    items->count = 0;
    SQL_CHILDREN(item, type) {
        bool has_value = item->kind == AST_OPERATOR && integer_of(item->last, &value);
        value = value < INT16_MIN || value > INT16_MAX ? 0 : value + !has_value;
        is_wide |= value < INT8_MIN || value > INT8_MAX;
        const char *label = sql_canonical(arena, has_value ? item->first : item);
        PUSH(arena, *items, text_format(arena, "%s = %" PRId64, label, value));
    }
    strings_sort(items);
    return !text_equal(name, "enum") ? name : is_wide ? "enum16" : "enum8";
}

static const char *spell_decimal(Arena *arena, const char *name, Strings *items)
{
    static const char *const precisions[][2] = {
        {"decimal32", "9"}, {"decimal64", "18"}, {"decimal128", "38"}, {"decimal256", "76"}};
    for (size_t i = 0; i < COUNT(precisions); i++) {
        if (text_equal(name, precisions[i][0]) && items->count == 1)
            items->items[0] = text_format(arena, "%s, %s", precisions[i][1], items->items[0]);
        if (text_equal(name, precisions[i][0]))
            return "decimal";
    }
    if (items->count == 0)
        PUSH(arena, *items, "10");
    if (items->count == 1)
        PUSH(arena, *items, "0");
    return "decimal";
}

static const char *spell_time(Arena *arena, const char *name, const SqlNode *type, Strings *items)
{
    int64_t precision;
    if (text_ends_with(name, "64")) {
        if (items->count == 0)
            PUSH(arena, *items, "3");
        return name;
    }
    if (!integer_of(type->first, &precision))
        return "datetime";
    if (precision != 0)
        return "datetime64";
    items->items++;
    items->count--;
    return "datetime";
}

char *sql_number_normal(Arena *arena, const char *written)
{
    const char *text = text_lower(arena, text_replace(arena, written, "_", ""));
    const char *digits = text + (*text == '-');
    int base = text_starts_with(digits, "0x") ? 16 : text_starts_with(digits, "0b") ? 2 : 10;
    char *end;
    errno = 0;
    unsigned long long whole = strtoull(digits + (base == 10 ? 0 : 2), &end, base);
    if (!*end && errno == 0)
        return text_format(arena, "%s%llu", *text == '-' ? "-" : "", whole);
    return text_format(arena, "%a", strtod(text, NULL));
}

/* The function in AggregateFunction. ClickHouse reads the standard ones in any case. */
static const char *normal_function(Arena *arena, const SqlNode *function)
{
    const char *lower = text_lower(arena, function->text);
    Strings parts = {0};
    PUSH(arena, parts, is_among(arena, lower, "|sum|min|max|count|avg|") ? lower : function->text);
    SQL_CHILDREN(parameter, function)
        PUSH(arena, parts,
             parameter->kind == AST_NUMBER ? sql_number_normal(arena, parameter->text)
                                           : sql_canonical(arena, parameter));
    return strings_join(arena, &parts, " ");
}

static const char *normal_argument(Arena *arena, const SqlNode *argument)
{
    if (argument->kind == AST_TYPE)
        return sql_type_normal(arena, argument);
    if (argument->kind == AST_NAME || argument->kind == AST_CALL)
        return normal_function(arena, argument);
    if (argument->kind == AST_FIELD)
        return text_format(arena, "`%s` %s", argument->text,
                           sql_type_normal(arena, argument->first));
    return sql_canonical(arena, argument);
}

/* The server may add the version of an aggregate function's state, and leaves out a parameter that
 * has its default. */
static bool is_implied(Arena *arena, const char *type, const SqlNode *argument, const char *normal)
{
    if (text_equal(type, "aggregatefunction"))
        return argument->kind == AST_NUMBER && argument == argument->parent->first;
    return is_among(arena, type, "|json|dynamic|") &&
           is_among(arena, normal,
                    "|max_dynamic_paths = 1024|max_dynamic_types = 32|max_types = 32|");
}

char *sql_type_normal(Arena *arena, const SqlNode *type)
{
    const char *name = text_lower(arena, type->text);
    for (size_t i = 0; i < COUNT(synonyms); i++) {
        if (is_among(arena, name, synonyms[i].synonyms))
            return text_copy(arena, synonyms[i].name);
    }
    Strings items = {0};
    SQL_CHILDREN(argument, type) {
        const char *normal = normal_argument(arena, argument);
        if (!is_implied(arena, name, argument, normal))
            PUSH(arena, items, normal);
    }
    if (text_starts_with(name, "enum"))
        name = number_labels(arena, name, type, &items);
    else if (text_starts_with(name, "decimal") || is_among(arena, name, "|dec|numeric|fixed|"))
        name = spell_decimal(arena, name, &items);
    else if (is_among(arena, name, "|datetime|datetime32|timestamp|datetime64|time64|"))
        name = spell_time(arena, name, type, &items);
    else if (is_among(arena, name, "|variant|json|"))
        strings_sort(&items);
    else if (text_equal(name, "binary"))
        name = "fixedstring";
    if (items.count == 0)
        return text_copy(arena, name);
    return text_format(arena, "%s(%s)", name, strings_join(arena, &items, ", "));
}
