/* Names are resolved in ClickHouse's order: a qualifier picks a table; otherwise an alias wins,
 * except inside its own expression, and then the leftmost table that has the column. */
#include "compile/column_origins.h"

#include "base/text.h"
#include "compile/query_outputs.h"
#include "sql/parser.h"

#include <string.h>

struct OriginFinder {
    Arena *arena;
    QueryScope scope;
    const SqlNode *query; /* NULL if it does not parse */
    Map aliases;          /* by the address of a SELECT: a Map from name to AST_ALIAS */
    Map seen;             /* what has been followed for the column at hand */
    size_t depth;
    ColumnOrigins found;
};

static void follow_expression(OriginFinder *finder, const SqlNode *expression);
static void follow_output(OriginFinder *finder, const QueryOutput *column);
static bool follow_unlisted(OriginFinder *finder, const SqlNodes *tables, Strings name);

static const char *dotted(const OriginFinder *finder, Strings parts)
{
    return strings_join(finder->arena, &parts, ".");
}

static Strings without_qualifier(Strings name)
{
    return (Strings){name.items + 1, .count = name.count - 1};
}

static void note_doubt(OriginFinder *finder, const char *reason)
{
    if (!finder->found.doubt)
        finder->found.doubt = reason;
}

static bool is_first_visit(OriginFinder *finder, const void *place, const char *name)
{
    const char *key = text_format(finder->arena, "%p %s", place, name);
    if (map_get(&finder->seen, key))
        return false;
    map_put(&finder->seen, key, key);
    return true;
}

/* Whether to follow `name` at `place`. If so, the caller lowers `depth` afterwards. */
static bool enter(OriginFinder *finder, const void *place, const char *name)
{
    if (finder->depth >= QUERY_DEPTH_LIMIT)
        note_doubt(finder, "its query is nested too deeply to follow");
    if (finder->depth >= QUERY_DEPTH_LIMIT || !is_first_visit(finder, place, name))
        return false;
    finder->depth++;
    return true;
}

static const Map *aliases_of(OriginFinder *finder, const SqlNode *select)
{
    const char *key = text_format(finder->arena, "%p", (const void *)select);
    Map *aliases = map_get(&finder->aliases, key);
    if (aliases)
        return aliases;
    aliases = NEW(finder->arena, Map);
    aliases->arena = finder->arena;
    for (const SqlNode *node = select; node;
         node = node->kind == AST_QUERY ? sql_skip(node, select) : sql_next(node, select)) {
        if (node->kind == AST_ALIAS && !map_get(aliases, node->text))
            map_put(aliases, node->text, node);
    }
    map_put(&finder->aliases, key, aliases);
    return aliases;
}

/* The physical column, where `name` is a role that an adopted table's column plays. */
static const char *physical_name(Input input, const char *name)
{
    for (Role role = 0; input.source && role < ROLE_COUNT; role++) {
        if (input.source->roles[role] && text_equal(role_columns[role], name))
            return input.source->roles[role];
    }
    return name;
}

static void add_origin(OriginFinder *finder, Input input, const char *name)
{
    name = physical_name(input, name);
    if (is_first_visit(finder, query_input_columns(&input), name))
        PUSH(finder->arena, finder->found.columns, (ColumnKey){input.name, name});
}

/* The SELECTs whose rows a query yields. One after EXCEPT only filters. */
static void add_branches(Arena *arena, SqlNodes *selects, const SqlNode *query)
{
    bool is_filter = false;
    SQL_CHILDREN(branch, query) {
        if (branch->kind == AST_SET_OPERATOR)
            is_filter = text_starts_with(branch->text, "EXCEPT");
        else if (branch->kind == AST_QUERY && !is_filter)
            add_branches(arena, selects, branch);
        else if (branch->kind == AST_SELECT && !is_filter)
            PUSH(arena, *selects, branch);
    }
}

static SqlNodes branches_of(Arena *arena, const SqlNode *query)
{
    SqlNodes selects = {0};
    add_branches(arena, &selects, query);
    return selects;
}

#define UNPLACED "it is matched by position with a star whose columns are not known"

/* The column at `position` of every branch. `is_listed` if that is a place in the first branch's
 * list, which may have holes, and not a count of its columns. */
static void follow_position(OriginFinder *finder, const SqlNode *query, size_t position,
                            bool is_listed)
{
    if (!enter(finder, query, text_format(finder->arena, "#%zu", position)))
        return;
    SqlNodes branches = branches_of(finder->arena, query);
    bool is_placed =
        !is_listed || position < query_outputs(&finder->scope, branches.items[0])->placed;
    EACH(i, branches) {
        const QueryOutputs *outputs = query_outputs(&finder->scope, branches.items[i]);
        if ((i == 0 && is_listed) || (is_placed && position < outputs->placed))
            follow_output(finder, &outputs->columns.items[position]);
        else
            note_doubt(finder, UNPLACED);
    }
    finder->depth--;
}

static void note_outside(OriginFinder *finder, const SqlNode *table)
{
    const SqlNode *relation = table->first;
    finder->found.outside = text_format(
        finder->arena, "it reads %s%s, which is not a part of the project",
        relation->kind == AST_NAME ? dotted(finder, query_name_parts(finder->arena, relation))
                                   : relation->text,
        relation->kind == AST_CALL ? "()" : "");
}

static void follow_table_column(OriginFinder *finder, const SqlNode *table, size_t position)
{
    Input input = query_table_input(&finder->scope, table);
    const SqlNode *query = sql_query_behind(table), *cte = sql_find_cte(table->first);
    bool is_renamed = sql_child(table, AST_GROUP) || (cte && sql_child(cte, AST_GROUP));
    if (query)
        follow_position(finder, query, position, !is_renamed);
    else if (!input.model && !input.source)
        note_outside(finder, table);
    else if (position < query_input_columns(&input)->count)
        add_origin(finder, input, query_input_columns(&input)->items[position].name);
    else
        note_doubt(finder, UNPLACED);
}

static void follow_output(OriginFinder *finder, const QueryOutput *column)
{
    if (column->expression)
        follow_expression(finder, column->expression);
    else
        follow_table_column(finder, column->table, column->position);
}

static void follow_all(OriginFinder *finder, const QueryOutputs *outputs)
{
    EACH(i, outputs->columns)
        follow_output(finder, &outputs->columns.items[i]);
    if (outputs->open_tables.count > 0)
        note_doubt(finder, "it is computed from a star whose columns are not known");
}

/* `a.b` is a column of that name, or else a part of the column `a`. */
static bool follow_listed_in(OriginFinder *finder, const SqlNode *table, Strings name,
                             bool by_other_name)
{
    const QueryOutputs *outputs = query_outputs(&finder->scope, table);
    Input input = query_table_input(&finder->scope, table);
    for (; name.count > 0; name.count--) {
        size_t position = query_output_position(outputs, physical_name(input, dotted(finder, name)),
                                                by_other_name);
        if (position != SIZE_MAX) {
            follow_table_column(finder, table, position);
            return true;
        }
    }
    return false;
}

/* In the leftmost of the tables that is known to have it. */
static bool follow_listed(OriginFinder *finder, const SqlNodes *tables, Strings name)
{
    for (int by_other_name = 0; by_other_name <= 1; by_other_name++) {
        EACH(i, *tables) {
            if (follow_listed_in(finder, tables->items[i], name, by_other_name))
                return true;
        }
    }
    return false;
}

static bool follow_in_table(OriginFinder *finder, const SqlNode *table, Strings name)
{
    SqlNodes alone = {&table, .count = 1};
    return follow_listed(finder, &alone, name) || follow_unlisted(finder, &alone, name);
}

static bool follow_qualified(OriginFinder *finder, const SqlNodes *tables, Strings name)
{
    const SqlNode *table =
        name.count > 1 ? query_table_named(&finder->scope, tables, name.items[0]) : NULL;
    return table && follow_in_table(finder, table, without_qualifier(name));
}

static void note_missing(OriginFinder *finder, Strings name)
{
    note_doubt(finder, text_format(finder->arena, "no input is known to have a column '%s'",
                                   dotted(finder, name)));
}

/* A name that only the stars of a query can have let through. */
static void follow_through_stars(OriginFinder *finder, const SqlNode *query, Strings name)
{
    if (!enter(finder, query, text_format(finder->arena, "*%s", dotted(finder, name))))
        return;
    SqlNodes branches = branches_of(finder->arena, query);
    const SqlNodes *tables = &query_outputs(&finder->scope, branches.items[0])->open_tables;
    if (!follow_qualified(finder, tables, name) && !follow_listed(finder, tables, name) &&
        !follow_unlisted(finder, tables, name))
        note_missing(finder, name);
    if (branches.count > 1)
        note_doubt(finder, UNPLACED);
    finder->depth--;
}

/* In the one table whose columns are not all known. False if there is none. */
static bool follow_unlisted(OriginFinder *finder, const SqlNodes *tables, Strings name)
{
    SqlNodes open = {0};
    EACH(i, *tables) {
        if (query_outputs(&finder->scope, tables->items[i])->is_open)
            PUSH(finder->arena, open, tables->items[i]);
    }
    if (open.count == 0)
        return false;
    Input input = query_table_input(&finder->scope, open.items[0]);
    const SqlNode *query = sql_query_behind(open.items[0]);
    if (open.count > 1)
        note_doubt(finder,
                   text_format(finder->arena,
                               "'%s' may be in any of %zu tables whose columns are not declared",
                               dotted(finder, name), open.count));
    else if (input.model || input.source)
        add_origin(finder, input, name.items[0]);
    else if (query)
        follow_through_stars(finder, query, name);
    else
        note_outside(finder, open.items[0]);
    return true;
}

/* The key of a RIGHT JOIN ... USING is the right table's, and that of a FULL JOIN is either's.
 * Returns whether the tables on the left have no part in it. */
static bool follow_right_keys(OriginFinder *finder, const SqlNodes *tables, Strings name)
{
    for (size_t i = tables->count; i-- > 1;) {
        const SqlNode *table = tables->items[i];
        bool is_right = strstr(table->parent->text, "RIGHT");
        if ((is_right || strstr(table->parent->text, "FULL")) &&
            query_table_has_key(table, name.items[0]) && follow_in_table(finder, table, name) &&
            is_right)
            return true;
    }
    return false;
}

static bool is_inside(const SqlNode *node, const SqlNode *ancestor)
{
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

static bool follow_alias(OriginFinder *finder, const SqlNode *select, const SqlNode *name,
                         bool needs_with)
{
    const SqlNode *alias = map_get(aliases_of(finder, select), name->text);
    if (!alias || is_inside(name, alias) || (needs_with && alias->parent->kind != AST_WITH))
        return false;
    follow_expression(finder, alias);
    return true;
}

static bool follow_outer_with(OriginFinder *finder, const SqlNode *select, const SqlNode *name)
{
    while ((select = sql_ancestor(select, AST_SELECT))) {
        if (follow_alias(finder, select, name, true))
            return true;
    }
    return false;
}

/* A subquery also sees the WITH and the columns of the queries around it. */
static void follow_name(OriginFinder *finder, const SqlNode *node)
{
    Strings name = query_name_parts(finder->arena, node);
    for (const SqlNode *select = sql_ancestor(node, AST_SELECT); select;
         select = sql_ancestor(select, AST_SELECT)) {
        SqlNodes tables = query_tables(finder->arena, select);
        if (follow_qualified(finder, &tables, name) || follow_alias(finder, select, node, false) ||
            follow_right_keys(finder, &tables, name) || follow_listed(finder, &tables, name) ||
            follow_outer_with(finder, select, node) || follow_unlisted(finder, &tables, name))
            return;
        /* A table or a CTE sees no more than that WITH. */
        const SqlNode *query = select->parent;
        while (query && query->kind == AST_QUERY)
            query = query->parent;
        if (query && (query->kind == AST_TABLE || query->kind == AST_CTE))
            break;
    }
    note_missing(finder, name);
}

static void follow_subquery(OriginFinder *finder, const SqlNode *query)
{
    SqlNodes branches = branches_of(finder->arena, query);
    EACH(i, branches)
        follow_all(finder, query_outputs(&finder->scope, branches.items[i]));
}

/* A lookup reads its attributes, and `x IN __ref(...)` every column. */
static void follow_ref(OriginFinder *finder, const Ref *ref)
{
    Input input = manifest_input(finder->scope.manifest, ref->name);
    Strings names = ref->lookup ? ref->lookup->attributes
                                : columns_names(finder->arena, query_input_columns(&input));
    EACH(i, names)
        add_origin(finder, input, names.items[i]);
    if (!ref->lookup && names.count == 0)
        note_doubt(finder,
                   text_format(finder->arena, "the columns of '%s' are not declared", ref->name));
}

/* The definition of the window that `OVER w` or `(w ORDER BY ...)` names. */
static void follow_window(OriginFinder *finder, const SqlNode *name)
{
    const SqlNode *windows = sql_child(sql_ancestor(name, AST_SELECT), AST_WINDOWS);
    for (const SqlNode *window = windows ? windows->first : NULL; window; window = window->next) {
        if (text_equal(window->first->text, name->text))
            follow_expression(finder, window->last);
    }
}

static bool is_window_name(const SqlNode *node)
{
    const SqlNode *parent = node->parent;
    return node->kind == AST_PART &&
           (parent->kind == AST_OVER ||
            (parent->kind == AST_PHRASE && !parent->text && parent->parent->kind == AST_GROUP));
}

/* What an expression reads other than by the names of columns. */
static void follow_part(OriginFinder *finder, const SqlNode *node)
{
    const Ref *ref = query_ref_at(&finder->scope.model->query, node);
    if (ref) {
        follow_ref(finder, ref);
    } else if (node->kind == AST_QUERY && !text_equal(node->parent->text, "EXISTS")) {
        follow_subquery(finder, node);
    } else if (node->kind == AST_STAR && !text_equal_any_case(node->parent->text, "count")) {
        QueryOutputs outputs =
            query_star_outputs(&finder->scope, sql_ancestor(node, AST_SELECT), node);
        follow_all(finder, &outputs);
    } else if (is_window_name(node)) {
        follow_window(finder, node);
    }
}

/* The CTE of `x IN name`, or NULL. */
static const SqlNode *cte_as_set(const SqlNode *name)
{
    const SqlNode *parent = name->parent;
    bool is_set =
        parent->kind == AST_OPERATOR && text_ends_with(parent->text, "IN") && name == parent->last;
    return is_set ? sql_find_cte(name) : NULL;
}

static void follow_expression(OriginFinder *finder, const SqlNode *expression)
{
    if (!enter(finder, expression, ""))
        return;
    SqlNodes names = sql_column_names(finder->arena, expression);
    EACH(i, names) {
        const SqlNode *cte = cte_as_set(names.items[i]);
        if (cte)
            follow_subquery(finder, cte->last);
        else if (!query_ref_at(&finder->scope.model->query, names.items[i]->parent))
            follow_name(finder, names.items[i]);
    }
    for (const SqlNode *node = expression; node;
         node = node->kind == AST_QUERY ? sql_skip(node, expression) : sql_next(node, expression))
        follow_part(finder, node);
    finder->depth--;
}

OriginFinder *column_origins_open(Arena *arena, const Manifest *manifest, const Model *model)
{
    OriginFinder *finder = NEW(arena, OriginFinder);
    *finder = (OriginFinder){arena,
                             {arena, manifest, model, .known.arena = arena},
                             sql_parse_statement(&(Diags){.arena = arena}, model->query.text),
                             .aliases.arena = arena};
    return finder;
}

ColumnOrigins column_origins_find(OriginFinder *finder, const char *column)
{
    if (!finder->query)
        return (ColumnOrigins){.doubt = "its query could not be read"};
    finder->found = (ColumnOrigins){0};
    finder->seen = (Map){.arena = finder->arena};
    size_t position = query_output_position(
        query_outputs(&finder->scope, sql_first_select(finder->query)), column, false);
    if (position != SIZE_MAX)
        follow_position(finder, finder->query, position, true);
    else
        follow_through_stars(finder, finder->query, (Strings){&column, .count = 1});
    return finder->found;
}
