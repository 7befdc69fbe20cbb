#include "import/casts.h"

#include "base/text.h"
#include "import/layout.h"
#include "import/live_view.h"
#include "import/same_rows.h"
#include "sql/canonical.h"
#include "sql/parser.h"
#include "sql/type_facts.h"

#include <string.h>

enum { SHORT_NUMBER = 18 };

/* `::` would hand a number or an array to the type's reader as text, which is not the same. */
static bool is_literal(const SqlNode *value)
{
    return value->kind == AST_NUMBER || value->kind == AST_ARRAY || value->kind == AST_TUPLE ||
           value->kind == AST_CONSTANT;
}

static bool binds_tightly(const SqlNode *value)
{
    const char *last = value->span.document->text + value->span.end - 1;
    return value->kind == AST_NAME || value->kind == AST_STRING || value->kind == AST_ELEMENT ||
           (value->kind == AST_CALL && *last == ')' && !sql_child(value, AST_OVER) &&
            text_starts_with(value->span.document->text + value->span.start, value->text));
}

/* `value`, less a cast of its own to the column's type, with that cast and the column's name. */
static Sql cast_output(Arena *arena, const SqlNode *value, const Column *column)
{
    const SqlNode *type = sql_cast_type(&(Diags){.arena = arena}, value);
    bool is_cast = type && sql_types_equal(span_text(arena, type->span), column->type);
    bool stays = is_cast && value->kind == AST_CAST;
    value = is_cast && !stays ? value->first : value;
    Sql sql = sql_parsed(span_text(arena, value->span)), to = sql_parsed(column->type);
    if (stays)
        return SQL_FORMAT(arena, "? AS ?", sql, NAME(column->name));
    bool is_count =
        value->kind == AST_NUMBER && strspn(value->text, "0123456789") == strlen(value->text) &&
        strlen(value->text) < SHORT_NUMBER && sql_type_is(arena, column->type, TYPE_INTEGER);
    if (is_count)
        return SQL_FORMAT(arena, "?::? AS ?", sql, to, NAME(column->name));
    if (is_literal(value))
        return SQL_FORMAT(arena, "CAST(? AS ?) AS ?", sql, to, NAME(column->name));
    return binds_tightly(value) ? SQL_FORMAT(arena, "?::? AS ?", sql, to, NAME(column->name))
                                : SQL_FORMAT(arena, "(?)::? AS ?", sql, to, NAME(column->name));
}

static const SqlNode *name_node(Arena *arena, const char *name)
{
    return sql_try_parse(arena, sql_parse_expression, sql_text(SQL_FORMAT(arena, "?", NAME(name))));
}

/* The expression in the list that gives an output. One that a star gives is a column. */
static const SqlNode *value_in(Arena *arena, const SqlNode *list, const Columns *selected,
                               const Column *output)
{
    bool has_star = sql_child(list, AST_STAR) != NULL;
    const Column *place = selected->items;
    SQL_CHILDREN(item, list) {
        if (has_star ? item->kind == AST_ALIAS && text_equal(item->text, output->name)
                     : place++ == output)
            return item->kind == AST_ALIAS ? item->first : item;
    }
    return name_node(arena, output->name);
}

/* `list` is the live query's, or NULL for a SELECT around that. */
static Sql outputs_sql(Arena *arena, const CastRequest *request, const SqlNode *list)
{
    SqlList outputs = {0};
    EACH(i, request->wanted) {
        const Column *column = &request->wanted.items[i];
        const Column *output = live_output_for(arena, request->view, column->name);
        const char *otherwise =
            column->default_sql ? column->default_sql : type_default_sql(arena, column->type);
        const SqlNode *value = !output ? sql_try_parse(arena, sql_parse_expression, otherwise)
                               : list  ? value_in(arena, list, &request->view->selected, output)
                                       : name_node(arena, output->name);
        if (value)
            PUSH(arena, outputs, cast_output(arena, value, column));
    }
    return sql_join(arena, &outputs, LITERAL(", "));
}

/* The outputs may change places, so a key that is a position becomes that output's name. */
static void copy_with_named_keys(Splice *splice, const SqlNode *select, const Columns *selected,
                                 Span rest)
{
    Arena *arena = splice->text.arena;
    SQL_CHILDREN(clause, select) {
        bool has_keys = clause->kind == AST_GROUP_BY || clause->kind == AST_ORDER_BY;
        for (const SqlNode *item = has_keys ? clause->first : NULL; item; item = item->next) {
            const SqlNode *key = item->kind == AST_SORT_KEY ? item->first : item;
            int64_t place = key->kind == AST_NUMBER ? text_integer(key->text) : 0;
            if (place < 1 || (size_t)place > selected->count)
                continue;
            splice_copy(splice, (Span){rest.document, rest.start, key->span.start});
            splice_replace(splice, key->span,
                           sql_text(SQL_FORMAT(arena, "?", NAME(selected->items[place - 1].name))));
            rest.start = key->span.end;
        }
    }
    splice_copy(splice, rest);
}

static const char *cast_in_place(Arena *arena, const CastRequest *request, const SqlNode *tree)
{
    const SqlNode *select = tree->first;
    if (select->kind != AST_SELECT || sql_child(tree, AST_SET_OPERATOR) || select->is_parenthesised)
        return NULL;
    const SqlNode *list = sql_child(select, AST_COLUMNS);
    Splice splice = {.text.arena = arena};
    splice_copy(&splice, (Span){tree->span.document, tree->span.start, list->span.start});
    splice_replace(&splice, list->span, sql_text(outputs_sql(arena, request, list)));
    copy_with_named_keys(&splice, select, &request->view->selected,
                         (Span){tree->span.document, list->span.end, tree->span.end});
    return splice_finish(&splice)->text;
}

const char *query_with_casts(const Catalog *catalog, const CastRequest *request,
                             const char **problem)
{
    Arena *arena = catalog->arena;
    const SqlNode *tree =
        sql_try_parse(arena, sql_parse_statement, live_query(arena, request->view));
    const char *sql = request->must_wrap ? NULL : cast_in_place(arena, request, tree);
    sql = sql ? layout_query(arena, sql) : NULL;
    if (sql && !rows_difference(catalog, sql, request->view, request->filled))
        return sql;
    sql = layout_query(
        arena, sql_text(SQL_FORMAT(
                   arena, "SELECT ? FROM (?)", outputs_sql(arena, request, NULL),
                   sql_parsed(query_as_subquery(catalog, tree, &request->view->selected)))));
    *problem = rows_difference(catalog, sql, request->view, request->filled);
    return *problem ? NULL : sql;
}
