#include "compile/query_outputs.h"

#include "base/text.h"
#include "sql/parser.h"

#include <string.h>

/* Stars over joins of CTEs could double the columns at each step. */
enum { MOST_COLUMNS = 2000 };

SqlNodes query_tables(Arena *arena, const SqlNode *select)
{
    SqlNodes tables = {0};
    const SqlNode *from = sql_child(select, AST_FROM);
    for (const SqlNode *part = from ? from->first : NULL; part; part = part->next) {
        if (part->kind != AST_ARRAY_JOIN)
            PUSH(arena, tables, part->kind == AST_JOIN ? part->first : part);
    }
    return tables;
}

Input query_table_input(const QueryScope *scope, const SqlNode *table)
{
    const Ref *ref = query_ref_at(&scope->model->query, table->first);
    return ref ? manifest_input(scope->manifest, ref->name) : (Input){0};
}

const Columns *query_input_columns(const Input *input)
{
    return input->model ? &input->model->table_columns : &input->source->columns;
}

/* What it is called apart from its alias, or NULL. */
static const char *relation_name(const QueryScope *scope, const SqlNode *table)
{
    Input input = query_table_input(scope, table);
    if (input.model || input.source)
        return input_relation(&input);
    return table->first->kind == AST_NAME ? sql_name_last(table->first) : NULL;
}

const SqlNode *query_table_named(const QueryScope *scope, const SqlNodes *tables, const char *name)
{
    EACH(i, *tables) {
        if (text_equal(tables->items[i]->text, name))
            return tables->items[i];
    }
    EACH(i, *tables) {
        if (text_equal(relation_name(scope, tables->items[i]), name))
            return tables->items[i];
    }
    return NULL;
}

static const SqlNode *first_key(const SqlNode *table)
{
    const SqlNode *keys = sql_child(table->parent, AST_USING);
    return keys ? keys->first : NULL;
}

bool query_table_has_key(const SqlNode *table, const char *name)
{
    const SqlNode *key = first_key(table);
    while (key && !text_equal(key->text, name))
        key = key->next;
    return key != NULL;
}

Strings query_name_parts(Arena *arena, const SqlNode *name)
{
    Strings parts = {0};
    PUSH(arena, parts, name->text);
    SQL_CHILDREN(part, name)
        PUSH(arena, parts, part->text);
    return parts;
}

size_t query_output_position(const QueryOutputs *outputs, const char *name, bool by_other_name)
{
    EACH(i, outputs->columns) {
        const QueryOutput *column = &outputs->columns.items[i];
        if (text_equal(by_other_name ? column->other_name : column->name, name))
            return i;
    }
    return SIZE_MAX;
}

static void add_column(Arena *arena, QueryOutputs *outputs, QueryOutput column)
{
    PUSH(arena, outputs->columns, column);
    outputs->placed += !outputs->is_open;
}

static void add_open_table(Arena *arena, QueryOutputs *outputs, const SqlNode *table)
{
    outputs->is_open = true;
    PUSH(arena, outputs->open_tables, table);
}

/* Of two tables the left one keeps its plain names; of more, none does. */
static bool is_shadowed(QueryScope *scope, const SqlNodes *tables, const SqlNode *table,
                        const char *name)
{
    SQL_CHILDREN(item, sql_child(sql_ancestor(table, AST_SELECT), AST_COLUMNS)) {
        if (item->kind == AST_ALIAS && text_equal(item->text, name))
            return true;
    }
    for (size_t i = 0; i < (tables->count > 2 ? tables->count : 1); i++) {
        const SqlNode *other = tables->items[i];
        if (other != table &&
            query_output_position(query_outputs(scope, other), name, false) != SIZE_MAX)
            return true;
    }
    return false;
}

/* Names a column that is taken from `table`, where it has the name that `column` comes with. */
static QueryOutput qualified(QueryScope *scope, const SqlNodes *tables, const SqlNode *table,
                             QueryOutput column)
{
    const char *qualifier = table->text ? table->text : relation_name(scope, table),
               *plain = column.name;
    if (!qualifier || !plain)
        return column;
    const char *whole = text_format(scope->arena, "%s.%s", qualifier, plain);
    if (is_shadowed(scope, tables, table, plain)) {
        column.name = whole;
        column.other_name = plain;
    } else if (tables->count > 1) {
        column.other_name = whole;
    }
    return column;
}

/* The item of a star's EXCEPT or REPLACE that is about a column, or NULL. */
static const SqlNode *find_transformed(const SqlNode *star, const char *keyword, const char *name)
{
    SQL_CHILDREN(phrase, star) {
        if (phrase->kind != AST_PHRASE || !text_starts_with(phrase->text, keyword))
            continue;
        SQL_CHILDREN(item, phrase->first) {
            if (text_equal(item->kind == AST_PHRASE ? item->last->first->text : item->text, name))
                return item;
        }
    }
    return NULL;
}

/* Whether it takes every column but those that it names, and leaves their names alone. */
static bool is_plain_star(const SqlNode *star)
{
    SQL_CHILDREN(phrase, star) {
        if (phrase->kind != AST_PHRASE || sql_child(phrase->first, AST_STRING) ||
            !(text_starts_with(phrase->text, "EXCEPT") ||
              text_starts_with(phrase->text, "REPLACE")))
            return false;
    }
    return true;
}

/* One column of a star. */
static void add_starred(QueryScope *scope, QueryOutputs *outputs, const SqlNodes *tables,
                        const SqlNode *star, QueryOutput column)
{
    if (column.name && find_transformed(star, "EXCEPT", column.name))
        return;
    const SqlNode *replaced = column.name ? find_transformed(star, "REPLACE", column.name) : NULL;
    if (replaced)
        column = (QueryOutput){column.name, .expression = replaced->first};
    add_column(scope->arena, outputs,
               column.table ? qualified(scope, tables, column.table, column) : column);
}

/* What a star replaces is known even where the columns around it are not. */
static void add_replacements(Arena *arena, QueryOutputs *outputs, const SqlNode *star)
{
    SQL_CHILDREN(phrase, star) {
        if (phrase->kind != AST_PHRASE || !text_starts_with(phrase->text, "REPLACE"))
            continue;
        SQL_CHILDREN(item, phrase->first)
            add_column(arena, outputs,
                       (QueryOutput){item->last->first->text, .expression = item->first});
    }
}

/* The table of `t.*`, or NULL for `*`. The star's text has the qualifier in canonical form. */
static const SqlNode *starred_table(QueryScope *scope, const SqlNodes *tables, const SqlNode *star)
{
    const char *dot = strrchr(star->text, '.');
    const SqlNode *name =
        dot ? sql_try_parse(scope->arena, sql_parse_expression,
                            text_copy_bytes(scope->arena, star->text, (size_t)(dot - star->text)))
            : NULL;
    return name && name->kind == AST_NAME ? query_table_named(scope, tables, sql_name_last(name))
                                          : NULL;
}

/* `*` yields the keys of USING first, and once. Returns their names. */
static Strings add_keys(QueryScope *scope, QueryOutputs *outputs, const SqlNodes *tables,
                        const SqlNode *star)
{
    Strings keys = {0};
    EACH(i, *tables) {
        for (const SqlNode *key = first_key(tables->items[i]); key; key = key->next) {
            if (strings_contain(&keys, key->text))
                continue;
            PUSH(scope->arena, keys, key->text);
            add_starred(scope, outputs, tables, star, (QueryOutput){key->text, .expression = key});
        }
    }
    return keys;
}

static bool has_natural_join(const SqlNodes *tables)
{
    EACH(i, *tables) {
        if (strstr(tables->items[i]->parent->text, "NATURAL"))
            return true;
    }
    return false;
}

static void add_star(QueryScope *scope, QueryOutputs *outputs, const SqlNode *select,
                     const SqlNode *star)
{
    SqlNodes tables = query_tables(scope->arena, select);
    const SqlNode *only = starred_table(scope, &tables, star);
    bool is_listed = is_plain_star(star) &&
                     (only || (text_equal(star->text, "*") && !has_natural_join(&tables)));
    Strings keys = is_listed && !only ? add_keys(scope, outputs, &tables, star) : (Strings){0};
    EACH(i, tables) {
        const SqlNode *table = tables.items[i];
        if (only && table != only)
            continue;
        const QueryOutputs *own = query_outputs(scope, table);
        bool fits = is_listed && outputs->columns.count + own->columns.count <= MOST_COLUMNS;
        for (size_t j = 0; fits && j < own->columns.count; j++) {
            const QueryOutput *column = &own->columns.items[j];
            outputs->is_open |= j >= own->placed;
            if (!column->is_hidden && !(column->name && strings_contain(&keys, column->name)))
                add_starred(
                    scope, outputs, &tables, star,
                    (QueryOutput){column->name, column->other_name, .table = table, .position = j});
        }
        if (!fits || own->is_open)
            add_open_table(scope->arena, outputs, table);
    }
    if (outputs->is_open)
        add_replacements(scope->arena, outputs, star);
}

QueryOutputs query_star_outputs(QueryScope *scope, const SqlNode *select, const SqlNode *star)
{
    QueryOutputs outputs = {0};
    add_star(scope, &outputs, select, star);
    return outputs;
}

static QueryOutput item_output(QueryScope *scope, const SqlNode *select, const SqlNode *item)
{
    if (item->kind != AST_NAME)
        return (QueryOutput){item->kind == AST_ALIAS ? item->text : NULL, .expression = item};
    Strings parts = query_name_parts(scope->arena, item);
    SqlNodes tables = query_tables(scope->arena, select);
    const SqlNode *table = item->first ? query_table_named(scope, &tables, item->text) : NULL;
    Strings own = table ? (Strings){parts.items + 1, .count = parts.count - 1} : parts;
    QueryOutput column = {strings_join(scope->arena, &own, "."), .expression = item};
    return table ? qualified(scope, &tables, table, column) : column;
}

static QueryOutputs select_outputs(QueryScope *scope, const SqlNode *select)
{
    QueryOutputs outputs = {0};
    SQL_CHILDREN(item, sql_child(select, AST_COLUMNS)) {
        if (item->kind == AST_STAR)
            add_star(scope, &outputs, select, item);
        else
            add_column(scope->arena, &outputs, item_output(scope, select, item));
    }
    return outputs;
}

/* `outputs` under the names of `t (a, b)`, if `holder` has such a list. */
static QueryOutputs renamed(Arena *arena, QueryOutputs outputs, const SqlNode *holder)
{
    const SqlNode *names = holder ? sql_child(holder, AST_GROUP) : NULL;
    if (!names)
        return outputs;
    QueryOutputs result = {0};
    SQL_CHILDREN(name, names)
        add_column(arena, &result, (QueryOutput){.name = name->text});
    return result;
}

static QueryOutputs table_outputs(QueryScope *scope, const SqlNode *table)
{
    Input input = query_table_input(scope, table);
    const SqlNode *query = sql_query_behind(table);
    QueryOutputs outputs = {0};
    if (input.model || input.source) {
        const Columns *columns = query_input_columns(&input);
        EACH(i, *columns)
            add_column(scope->arena, &outputs,
                       (QueryOutput){columns->items[i].name,
                                     .is_hidden = columns->items[i].kind != COLUMN_STORED});
    } else if (query) {
        outputs = renamed(scope->arena, *query_outputs(scope, sql_first_select(query)),
                          sql_find_cte(table->first));
    }
    outputs.is_open |= outputs.columns.count == 0;
    return renamed(scope->arena, outputs, table);
}

const QueryOutputs *query_outputs(QueryScope *scope, const SqlNode *node)
{
    const char *key = text_format(scope->arena, "%p", (const void *)node);
    QueryOutputs *outputs = map_get(&scope->known, key);
    if (outputs)
        return outputs;
    /* It stays so for a CTE that reads itself, and at the limit. */
    outputs = NEW(scope->arena, QueryOutputs);
    outputs->is_open = true;
    map_put(&scope->known, key, outputs);
    if (scope->depth < QUERY_DEPTH_LIMIT) {
        scope->depth++;
        *outputs =
            node->kind == AST_SELECT ? select_outputs(scope, node) : table_outputs(scope, node);
        scope->depth--;
    }
    return outputs;
}
