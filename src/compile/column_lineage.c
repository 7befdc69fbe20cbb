/* Names are resolved in ClickHouse's order: a qualifier picks a table; otherwise an alias wins,
 * except inside its own expression, and then the leftmost table that has the column. */
#include "compile/column_lineage.h"

#include "base/text.h"
#include "sql/parser.h"

#include <string.h>

/* Chains of aliases and CTEs are followed this far, which keeps the stack bounded. */
enum { DEPTH_LIMIT = 512 };

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    const Model *model;
    Map aliases; /* by the address of a SELECT: a Map from name to AST_ALIAS */
    Map seen;    /* what has been followed for the column at hand */
    size_t depth;
    ColumnKey column;
    ColumnLinks links;
} Resolver;

static void follow_expression(Resolver *resolver, const SqlNode *expression);
static bool follow_from(Resolver *resolver, const SqlNode *select, const char *name);

static bool is_first_visit(Resolver *resolver, const void *place, const char *name)
{
    const char *key = text_format(resolver->arena, "%p %s", place, name);
    if (map_get(&resolver->seen, key))
        return false;
    map_put(&resolver->seen, key, key);
    return true;
}

static const Map *aliases_of(Resolver *resolver, const SqlNode *select)
{
    const char *key = text_format(resolver->arena, "%p", (const void *)select);
    Map *aliases = map_get(&resolver->aliases, key);
    if (aliases)
        return aliases;
    aliases = NEW(resolver->arena, Map);
    aliases->arena = resolver->arena;
    for (const SqlNode *node = select; node;
         node = node->kind == AST_QUERY ? sql_skip(node, select) : sql_next(node, select)) {
        if (node->kind == AST_ALIAS && !map_get(aliases, node->text))
            map_put(aliases, node->text, node);
    }
    map_put(&resolver->aliases, key, aliases);
    return aliases;
}

static bool has_column(const Columns *columns, const char *name)
{
    EACH(i, *columns) {
        if (text_equal(columns->items[i].name, name))
            return true;
    }
    return false;
}

static Input input_at(const Resolver *resolver, const SqlNode *table)
{
    const Ref *ref = query_ref_at(&resolver->model->query, table->first);
    return ref ? manifest_input(resolver->manifest, ref->name) : (Input){0};
}

/* The physical column, where `name` is a role that an adopted table's column plays. */
static const char *source_column(const Source *source, const char *name)
{
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (source->roles[role] && text_equal(role_columns[role], name))
            return source->roles[role];
    }
    return name;
}

/* A source that does not declare its columns is taken to have any, if `is_last_resort`. */
static bool follow_input(Resolver *resolver, Input input, const char *name, bool is_last_resort)
{
    const Columns *columns = input.model ? &input.model->table_columns : &input.source->columns;
    name = input.model ? name : source_column(input.source, name);
    if (columns->count > 0 ? !has_column(columns, name) : !is_last_resort)
        return false;
    if (is_first_visit(resolver, columns, name))
        PUSH(resolver->arena, resolver->links, (ColumnLink){{input.name, name}, resolver->column});
    return true;
}

static const char *item_name(const SqlNode *item)
{
    if (item->kind == AST_NAME)
        return sql_name_last(item);
    return item->kind == AST_ALIAS ? item->text : NULL;
}

/* The item at `position` of every branch of a union. */
static void follow_position(Resolver *resolver, const SqlNode *query, size_t position)
{
    SQL_CHILDREN(branch, query) {
        if (branch->kind == AST_QUERY)
            follow_position(resolver, branch, position);
        const SqlNode *item =
            branch->kind == AST_SELECT ? sql_child(branch, AST_COLUMNS)->first : NULL;
        for (size_t i = 0; item && i < position; i++)
            item = item->next;
        if (item)
            follow_expression(resolver, item);
    }
}

/* The `e` of `* REPLACE (e AS name)`, or NULL. */
static const SqlNode *find_replacement(const SqlNode *star, const char *name)
{
    SQL_WALK(node, star) {
        if (node->kind == AST_PHRASE && text_equal(node->text, "AS") &&
            text_equal(node->first->text, name))
            return node->parent->first;
    }
    return NULL;
}

static bool follow_stars(Resolver *resolver, const SqlNode *query, const char *name)
{
    bool is_found = false;
    SQL_CHILDREN(branch, query) {
        if (branch->kind == AST_QUERY)
            is_found |= follow_stars(resolver, branch, name);
        const SqlNode *star =
            branch->kind == AST_SELECT ? sql_child(sql_child(branch, AST_COLUMNS), AST_STAR) : NULL;
        const SqlNode *replacement = star ? find_replacement(star, name) : NULL;
        if (replacement)
            follow_expression(resolver, replacement);
        is_found |= replacement || (star && follow_from(resolver, branch, name));
    }
    return is_found;
}

static bool follow_output(Resolver *resolver, const SqlNode *query, const char *name)
{
    size_t position = 0;
    SQL_CHILDREN(item, sql_child(sql_first_select(query), AST_COLUMNS)) {
        if (text_equal(item_name(item), name)) {
            follow_position(resolver, query, position);
            return true;
        }
        position++;
    }
    /* The answer is kept, since CTEs that each read the last one twice would take for ever. */
    const char *key = text_format(resolver->arena, "* %p %s", (const void *)query, name);
    const char *known = map_get(&resolver->seen, key);
    if (known || resolver->depth >= DEPTH_LIMIT)
        return text_equal(known, "found");
    map_put(&resolver->seen, key, "absent");
    resolver->depth++;
    bool is_found = follow_stars(resolver, query, name);
    resolver->depth--;
    map_put(&resolver->seen, key, is_found ? "found" : "absent");
    return is_found;
}

static bool follow_table(Resolver *resolver, const SqlNode *table, const char *name,
                         bool is_last_resort)
{
    Input input = input_at(resolver, table);
    if (input.model || input.source)
        return follow_input(resolver, input, name, is_last_resort);
    const SqlNode *query = sql_query_behind(table);
    return query && follow_output(resolver, query, name);
}

static SqlNodes tables_of(Arena *arena, const SqlNode *select)
{
    SqlNodes tables = {0};
    const SqlNode *from = sql_child(select, AST_FROM);
    for (const SqlNode *part = from ? from->first : NULL; part; part = part->next) {
        if (part->kind != AST_ARRAY_JOIN)
            PUSH(arena, tables, part->kind == AST_JOIN ? part->first : part);
    }
    return tables;
}

static bool follow_from(Resolver *resolver, const SqlNode *select, const char *name)
{
    SqlNodes tables = tables_of(resolver->arena, select);
    for (int is_last_resort = 0; is_last_resort <= 1; is_last_resort++) {
        EACH(i, tables) {
            if (follow_table(resolver, tables.items[i], name, is_last_resort))
                return true;
        }
    }
    return false;
}

static const char *table_name(const Resolver *resolver, const SqlNode *table)
{
    if (table->text)
        return table->text;
    Input input = input_at(resolver, table);
    if (input.model || input.source)
        return input_relation(&input);
    return table->first->kind == AST_NAME ? sql_name_last(table->first) : NULL;
}

static bool is_inside(const SqlNode *node, const SqlNode *ancestor)
{
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

/* A subquery also sees the WITH and the columns of the queries around it. */
static void follow_name(Resolver *resolver, const SqlNode *name)
{
    for (const SqlNode *select = sql_ancestor(name, AST_SELECT); select;
         select = sql_ancestor(select, AST_SELECT)) {
        SqlNodes tables = name->first ? tables_of(resolver->arena, select) : (SqlNodes){0};
        EACH(i, tables) {
            if (text_equal(table_name(resolver, tables.items[i]), name->text) &&
                follow_table(resolver, tables.items[i], name->first->text, true))
                return;
        }
        const SqlNode *alias = map_get(aliases_of(resolver, select), name->text);
        if (alias && !is_inside(name, alias)) {
            follow_expression(resolver, alias);
            return;
        }
        if (follow_from(resolver, select, name->text))
            return;
    }
}

static void follow_expression(Resolver *resolver, const SqlNode *expression)
{
    if (resolver->depth >= DEPTH_LIMIT || !is_first_visit(resolver, expression, ""))
        return;
    resolver->depth++;
    SqlNodes names = sql_column_names(resolver->arena, expression);
    EACH(i, names) {
        if (!names.items[i]->parent ||
            !query_ref_at(&resolver->model->query, names.items[i]->parent))
            follow_name(resolver, names.items[i]);
    }
    for (const SqlNode *node = expression; node;) {
        bool is_subquery = node->kind == AST_QUERY;
        const Ref *ref = query_ref_at(&resolver->model->query, node);
        for (size_t i = 0; ref && ref->lookup && i < ref->lookup->attributes.count; i++)
            follow_input(resolver, manifest_input(resolver->manifest, ref->name),
                         ref->lookup->attributes.items[i], false);
        if (is_subquery)
            follow_position(resolver, node, 0);
        node = is_subquery ? sql_skip(node, expression) : sql_next(node, expression);
    }
    resolver->depth--;
}

typedef struct {
    Arena *arena;
    const Manifest *manifest;
    Map reached; /* by owner: a Map of its columns */
    ColumnLinks links;
} Trace;

static void reach(Trace *trace, ColumnKey column)
{
    Map *columns = map_get(&trace->reached, column.owner);
    if (!columns) {
        columns = NEW(trace->arena, Map);
        columns->arena = trace->arena;
        map_put(&trace->reached, column.owner, columns);
    }
    map_put(columns, column.name, column.name);
}

static bool is_reached(const Trace *trace, ColumnKey column)
{
    const Map *columns = map_get(&trace->reached, column.owner);
    return columns && map_get(columns, column.name);
}

static bool is_same_column(ColumnKey a, ColumnKey b)
{
    return text_equal(a.owner, b.owner) && text_equal(a.name, b.name);
}

static bool is_taken(const Trace *trace, ColumnLink link)
{
    EACH(i, trace->links) {
        if (is_same_column(trace->links.items[i].from, link.from) &&
            is_same_column(trace->links.items[i].to, link.to))
            return true;
    }
    return false;
}

/* The link is taken if it touches what has been reached, and then reaches its other end. */
static void offer(Trace *trace, ColumnLink link, bool is_upstream)
{
    if (!is_reached(trace, is_upstream ? link.to : link.from))
        return;
    link.from.name = text_copy(trace->arena, link.from.name);
    PUSH(trace->arena, trace->links, link);
    reach(trace, is_upstream ? link.from : link.to);
}

static void offer_selected(Trace *trace, const Model *model, bool is_upstream)
{
    Arena scratch = {0};
    Diags ignored = {.arena = &scratch};
    const SqlNode *query = sql_parse_statement(&ignored, model->query.text);
    Resolver resolver = {&scratch, trace->manifest, model, .aliases.arena = &scratch};
    for (size_t i = 0; query && i < model->columns.count; i++) {
        resolver.column = (ColumnKey){model->name, model->columns.items[i].name};
        resolver.seen = (Map){.arena = &scratch};
        if (!is_upstream || is_reached(trace, resolver.column))
            follow_output(&resolver, query, resolver.column.name);
    }
    EACH(i, resolver.links)
        offer(trace, resolver.links.items[i], is_upstream);
    arena_free(&scratch);
}

/* From a feeder to its table, and within a table to its derived columns. */
static ColumnLinks links_after_query(Arena *arena, const Model *model)
{
    ColumnLinks links = {0};
    const Model *owner = model->into ? model->into : model;
    for (size_t i = 0; model->into && i < model->columns.count; i++) {
        const char *name = model->columns.items[i].name;
        PUSH(arena, links, (ColumnLink){{model->name, name}, {owner->name, name}});
    }
    for (size_t i = owner->columns.count; i < owner->table_columns.count; i++) {
        const Column *column = &owner->table_columns.items[i];
        SqlNodes names = sql_column_names(
            arena, sql_try_parse(arena, sql_parse_expression, column->default_sql));
        EACH(j, names)
            PUSH(arena, links,
                 (ColumnLink){{owner->name, names.items[j]->text}, {owner->name, column->name}});
    }
    return links;
}

/* Derived columns may use each other in any order, so the offer is repeated while any is taken. */
static void offer_after_query(Trace *trace, const Model *model, bool is_upstream)
{
    ColumnLinks links = links_after_query(trace->arena, model);
    for (size_t count = SIZE_MAX; count != trace->links.count;) {
        count = trace->links.count;
        EACH(i, links) {
            if (!is_taken(trace, links.items[i]))
                offer(trace, links.items[i], is_upstream);
        }
    }
}

static bool reads_reached(const Trace *trace, const Model *model)
{
    EACH(i, model->inputs) {
        if (map_get(&trace->reached, model->inputs.items[i].name))
            return true;
    }
    return false;
}

ColumnLinks column_lineage_trace(Arena *arena, const Manifest *manifest, ColumnKey column)
{
    Trace trace = {arena, manifest, .reached.arena = arena};
    reach(&trace, column);
    for (size_t i = manifest->models.count; i-- > 0;) {
        const Model *model = manifest->models.items[i];
        offer_after_query(&trace, model, true);
        if (map_get(&trace.reached, model->name))
            offer_selected(&trace, model, true);
    }
    trace.reached = (Map){.arena = arena};
    reach(&trace, column);
    EACH(i, manifest->models) {
        if (reads_reached(&trace, manifest->models.items[i]))
            offer_selected(&trace, manifest->models.items[i], false);
        offer_after_query(&trace, manifest->models.items[i], false);
    }
    return trace.links;
}
