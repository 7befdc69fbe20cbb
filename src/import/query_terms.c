#include "import/query_terms.h"

#include "base/text.h"
#include "import/named_tables.h"
#include "sql/canonical.h"
#include "sql/functions.h"

#include <string.h>

enum { DEEPEST = 1000 };

/* One of the tables after FROM. */
typedef struct {
    const SqlNode *node;
    Term *term;
    Columns columns; /* with the types of term_type */
    bool is_known;   /* those are all that it has */
} FromTable;

typedef struct {
    const SqlNode *node;
    Term *term;
    bool is_open; /* its term is being made */
} Alias;

/* The names of one SELECT. */
typedef struct NameScope NameScope;
struct NameScope {
    QueryReader *reader;
    Arena *arena;
    Terms *terms;
    NameScope *outer;
    const SqlNode *select;
    LIST(FromTable) tables;
    Term *from; /* the tables and the kinds of join; NULL until all have been read */
    bool has_array_join;
    Map aliases;
    const Alias *innermost; /* of those that are open */
    /* Its names follow rules of their own, and so are taken as they are written. */
    bool is_literal;
    QueryTerms reading;
};

static Term *term_of(NameScope *scope, const SqlNode *node);
static Term *query_term(NameScope *outer, const SqlNode *query, FromTable *table);

static Term *labelled(NameScope *scope, const char *what, const char *text, Term *part)
{
    return TERM(scope->terms, text_format(scope->arena, "%s %s", what, text ? text : ""), part);
}

static TermList terms_of_children(NameScope *scope, const SqlNode *node,
                                  Term *(*read)(NameScope *, const SqlNode *))
{
    TermList parts = {0};
    SQL_CHILDREN(child, node) {
        Term *part = read(scope, child);
        PUSH(scope->arena, parts, part);
    }
    return parts;
}

static Term *as_written(NameScope *scope, const SqlNode *node)
{
    return term_make(scope->terms,
                     text_format(scope->arena, "%d %s", node->kind, node->text ? node->text : ""),
                     terms_of_children(scope, node, term_of));
}

/* Tables. */

static Term *name_of_relation(NameScope *scope, NamedTable named)
{
    const Relation *relation = relation_behind(named.relation);
    return labelled(scope, "relation", relation ? relation_public_name(relation) : named.name,
                    labelled(scope, "in", relation ? relation->database : named.database, NULL));
}

static Term *relation_term(NameScope *scope, NamedTable named)
{
    NamedTable local = relation_spread_over(scope->reader->catalog, named.relation);
    return local.name ? labelled(scope, "on all shards of", named.relation->spread.cluster,
                                 name_of_relation(scope, local))
                      : name_of_relation(scope, named);
}

static void take_columns(NameScope *scope, FromTable *table, const Relation *relation)
{
    relation = relation_behind(relation);
    for (size_t i = 0; relation && i < relation->columns.count; i++) {
        Column column = relation->columns.items[i];
        column.type = term_type(scope->arena, column.type);
        PUSH(scope->arena, table->columns, column);
    }
    table->is_known = table->columns.count > 0;
}

/* cluster('name', 'database', 'table') */
static bool is_cluster_call(const SqlNode *node)
{
    size_t strings = 0;
    SQL_CHILDREN(argument, node)
        strings += argument->kind == AST_STRING;
    return node->kind == AST_CALL && text_equal(node->text, "cluster") && strings == 3 &&
           sql_child_count(node) == 3;
}

static FromTable read_table(NameScope *scope, const SqlNode *node)
{
    const Catalog *catalog = scope->reader->catalog;
    const SqlNode *what = node->first, *query = sql_query_behind(node);
    NamedTable named = table_named_by(catalog, what);
    FromTable table = {.node = node};
    if (query) {
        table.term = query_term(scope, query, &table);
    } else if (named.name) {
        table.term = relation_term(scope, named);
    } else if (is_cluster_call(what)) {
        named = table_named(catalog, what->first->next->text, what->last->text);
        table.term =
            labelled(scope, "on all shards of", what->first->text, name_of_relation(scope, named));
    } else {
        table.term = term_of(scope, what);
    }
    if (named.name)
        take_columns(scope, &table, named.relation);
    const SqlNode *cte = sql_find_cte(what), *renaming = cte ? sql_child(cte, AST_GROUP) : NULL;
    if (renaming || sql_child(node, AST_GROUP))
        table = (FromTable){node, .term = TERM(scope->terms, "renamed", table.term,
                                               renaming ? as_written(scope, renaming) : NULL)};
    for (const SqlNode *modifier = what->next; modifier; modifier = modifier->next)
        table.term = TERM(scope->terms, "modified", table.term, as_written(scope, modifier));
    return table;
}

static void read_tables(NameScope *scope)
{
    const SqlNode *from = sql_child(scope->select, AST_FROM);
    TermList parts = {0};
    for (const SqlNode *item = from ? from->first : NULL; item; item = item->next) {
        scope->has_array_join |= item->kind == AST_ARRAY_JOIN;
        if (item->kind == AST_ARRAY_JOIN) {
            PUSH(scope->arena, parts, labelled(scope, "join", item->text, NULL));
            continue;
        }
        FromTable table = read_table(scope, item->kind == AST_JOIN ? item->first : item);
        PUSH(scope->arena, scope->tables, table);
        PUSH(scope->arena, parts,
             labelled(scope, "join", item->kind == AST_JOIN ? item->text : NULL, table.term));
    }
    scope->from = term_make(scope->terms, "tables", parts);
}

/* Names. */

static Strings parts_of(Arena *arena, const SqlNode *name)
{
    Strings parts = {0};
    PUSH(arena, parts, name->text);
    SQL_CHILDREN(part, name)
        PUSH(arena, parts, part->text);
    return parts;
}

/* How many of a name's first parts stand for the table. */
static size_t qualifier_length(const NameScope *scope, const FromTable *table, const Strings *parts)
{
    const SqlNode *what = table->node->first;
    if (text_equal(parts->items[0], table->node->text))
        return 1;
    if (what->kind != AST_NAME)
        return 0;
    const char *database = what->first ? what->text : scope->reader->catalog->database;
    if (parts->count > 2 && text_equal(parts->items[0], database) &&
        text_equal(parts->items[1], sql_name_last(what)))
        return 2;
    return text_equal(parts->items[0], sql_name_last(what));
}

/* The one table that the parts, of which there are several, begin with; or NULL. They then lose
 * its name. */
static const FromTable *take_qualifier(const NameScope *scope, Strings *parts)
{
    const FromTable *found = NULL;
    size_t length = 0;
    EACH(i, scope->tables) {
        size_t own = qualifier_length(scope, &scope->tables.items[i], parts);
        if (own > 0 && found)
            return NULL;
        found = own > 0 ? &scope->tables.items[i] : found;
        length += own;
    }
    parts->items += length;
    parts->count -= length;
    return found;
}

static size_t count_tables_with(const NameScope *scope, const char *column)
{
    size_t count = 0;
    EACH(i, scope->tables)
        count += columns_find(&scope->tables.items[i].columns, column) != NULL;
    return count;
}

/* The table that alone can have the column, or NULL. */
static const FromTable *table_with(const NameScope *scope, const char *column)
{
    const FromTable *found = NULL;
    EACH(i, scope->tables) {
        const FromTable *table = &scope->tables.items[i];
        bool may_have_it =
            scope->tables.count == 1 || !table->is_known || columns_find(&table->columns, column);
        if (may_have_it && found)
            return NULL;
        found = may_have_it ? table : found;
    }
    return found;
}

/* `table` is NULL if the name has no qualifier. A join can change a column's type. */
static Term *column_term(NameScope *scope, const FromTable *table, const char *name)
{
    if (!table && !scope->has_array_join)
        table = table_with(scope, name);
    size_t place = table ? (size_t)(table - scope->tables.items) + 1 : 0;
    Term *term = labelled(scope, text_format(scope->arena, "column %zu", place), name, scope->from);
    const Column *column = table ? columns_find(&table->columns, name) : NULL;
    if (column && column->type && scope->from && scope->tables.count == 1 && !scope->has_array_join)
        term->type = column->type;
    return term;
}

/* Inside its own expression, an alias is the column that it hides. Aliases that use each other
 * depend on the order in which the server meets them. */
static Term *alias_term(NameScope *scope, Alias *alias)
{
    if (alias->is_open) {
        scope->is_literal |= alias != scope->innermost;
        return column_term(scope, NULL, alias->node->text);
    }
    if (alias->term)
        return alias->term;
    const Alias *before = scope->innermost;
    scope->innermost = alias;
    alias->is_open = true;
    Term *term = term_of(scope, alias->node->first);
    alias->is_open = false;
    scope->innermost = before;
    alias->term = scope->from ? term : NULL;
    return term;
}

/* A subquery falls back on the aliases around it, and may prefer those of a WITH to its columns. */
static Term *with_outer_alias(NameScope *scope, const char *name, Term *column)
{
    bool is_provided = count_tables_with(scope, name) > 0;
    for (NameScope *outer = scope->outer; outer; outer = outer->outer) {
        Alias *alias = outer->is_literal ? NULL : map_get(&outer->aliases, name);
        bool is_hidden = is_provided || (!outer->outer && scope->reader->is_wrapper);
        if (!alias || alias->is_open || (is_hidden && alias->node->parent->kind != AST_WITH))
            continue;
        return TERM(scope->terms, "column or alias", column, alias_term(outer, alias));
    }
    return column;
}

static bool is_parameter(const SqlNode *name)
{
    for (const SqlNode *lambda = name; (lambda = sql_ancestor(lambda, AST_LAMBDA));) {
        SQL_CHILDREN(parameter, lambda) {
            if (parameter->kind == AST_PART && text_equal(parameter->text, name->text))
                return true;
        }
    }
    return false;
}

/* A subquery may qualify a column with a table outside, and no term has that table's name. */
static void note_outer_qualifier(NameScope *scope, const SqlNode *name)
{
    for (NameScope *outer = scope->outer; name->first && outer; outer = outer->outer) {
        Strings parts = parts_of(scope->arena, name);
        outer->is_literal |= outer->from && take_qualifier(outer, &parts);
    }
}

static Term *name_term(NameScope *scope, const SqlNode *name)
{
    if (is_parameter(name))
        return as_written(scope, name);
    Strings parts = parts_of(scope->arena, name);
    const char *whole = strings_join(scope->arena, &parts, ".");
    Alias *alias = map_get(&scope->aliases, whole);
    if (alias)
        return alias_term(scope, alias);
    bool may_be_qualified = name->first && count_tables_with(scope, whole) == 0 &&
                            count_tables_with(scope, name->text) == 0;
    const FromTable *table = may_be_qualified ? take_qualifier(scope, &parts) : NULL;
    Term *column = column_term(scope, table, strings_join(scope->arena, &parts, "."));
    alias = map_get(&scope->aliases, name->text);
    if (alias)
        return TERM(scope->terms, "column or member", column, alias_term(scope, alias));
    if (table)
        return column;
    note_outer_qualifier(scope, name);
    return with_outer_alias(scope, name->text, column);
}

/* Expressions. */

static bool is_plain_star(const SqlNode *node)
{
    return node->kind == AST_STAR && text_equal(node->text, "*") && !node->first;
}

/* The table of `SELECT * FROM table`, or NULL for any other query. */
static const SqlNode *table_read_whole(const SqlNode *query)
{
    const SqlNode *select = query->first, *columns = select->first;
    if (select->kind != AST_SELECT || select->next || columns->kind != AST_COLUMNS ||
        !columns->next || columns->next->next || columns->next->kind != AST_FROM)
        return NULL;
    const SqlNode *star = columns->first, *table = columns->next->first;
    return is_plain_star(star) && !star->next && !table->next && !table->first->next ? table : NULL;
}

/* `x IN t` is `x IN (SELECT * FROM t)`. NULL if the node stands for no table. */
static Term *table_term(NameScope *scope, const SqlNode *node)
{
    bool follows_in = node_follows_in(scope->arena, node);
    const SqlNode *whole = follows_in && node->kind == AST_QUERY ? table_read_whole(node) : NULL;
    if (whole)
        return read_table(scope, whole).term;
    if (!follows_in && !node_is_looked_in(node))
        return NULL;
    const SqlNode *cte = follows_in ? sql_find_cte(node) : NULL;
    if (cte)
        return query_term(scope, cte->last, &(FromTable){0});
    NamedTable named = table_named_by(scope->reader->catalog, node);
    bool is_alias = node->kind == AST_NAME && !node->first && map_get(&scope->aliases, node->text);
    return named.name && !is_alias ? relation_term(scope, named) : NULL;
}

/* What `name` stands for if an alias here or further out makes it a function; else NULL. */
static Term *function_term(NameScope *scope, const char *name)
{
    for (; scope; scope = scope->outer) {
        Alias *alias = map_get(&scope->aliases, name);
        if (alias && alias->node->first->kind == AST_LAMBDA)
            return alias_term(scope, alias);
    }
    return NULL;
}

static Term *call_term(NameScope *scope, const SqlNode *call)
{
    if (text_equal(call->text, "CAST") && sql_child_count(call) == 2 &&
        call->last->kind == AST_STRING)
        return term_cast(scope->terms, term_of(scope, call->first), call->last->text);
    bool counts_rows = text_equal(call->text, "count") && call->first && !call->first->next &&
                       is_plain_star(call->first);
    TermList arguments = counts_rows ? (TermList){0} : terms_of_children(scope, call, term_of);
    Term *body = function_term(scope, call->text);
    if (body)
        PUSH(scope->arena, arguments, body);
    Term *term =
        term_make(scope->terms, text_format(scope->arena, "call %s", call->text), arguments);
    term->shapes_rows |=
        sql_is_aggregate_function(call->text) || text_equal(call->text, "arrayJoin");
    return term;
}

static Term *string_term(NameScope *scope, const SqlNode *node)
{
    bool is_text = strlen(node->text) == node->length;
    Term *term = is_text ? labelled(scope, "string", node->text, NULL)
                         : labelled(scope, "bytes", sql_canonical(scope->arena, node), NULL);
    term->type = "string";
    return term;
}

static Term *term_of_kind(NameScope *scope, const SqlNode *node)
{
    Alias *alias = node->kind == AST_ALIAS ? map_get(&scope->aliases, node->text) : NULL;
    switch (node->kind) {
    case AST_QUERY:
        return query_term(scope, node, &(FromTable){0});
    case AST_NAME:
        return name_term(scope, node);
    case AST_CALL:
        return call_term(scope, node);
    case AST_STRING:
        return string_term(scope, node);
    case AST_NUMBER:
        return labelled(scope, "number", node->text, NULL);
    default:
        return alias && alias->node == node ? alias_term(scope, alias) : as_written(scope, node);
    }
}

static Term *term_of(NameScope *scope, const SqlNode *node)
{
    QueryReader *reader = scope->reader;
    reader->is_too_deep |= reader->depth >= DEEPEST;
    if (reader->is_too_deep)
        return TERM(scope->terms, "too deep");
    reader->depth++;
    Term *term = table_term(scope, node);
    term = term ? term : term_of_kind(scope, node);
    reader->depth--;
    return term;
}

/* Outputs. */

static bool is_excluded(const SqlNode *star, const char *column)
{
    SQL_CHILDREN(transformer, star) {
        SQL_CHILDREN(item, transformer->first) {
            if (text_equal(item->text, column))
                return true;
        }
    }
    return false;
}

static bool only_excludes_names(const SqlNode *star)
{
    SQL_CHILDREN(transformer, star) {
        if (transformer->kind != AST_PHRASE || !text_starts_with(transformer->text, "EXCEPT"))
            return false;
        SQL_CHILDREN(item, transformer->first) {
            if (item->kind == AST_STRING)
                return false;
        }
    }
    return true;
}

/* The table of `t.*`, or the only one for `*`; else NULL. */
static const FromTable *table_of_star(NameScope *scope, const SqlNode *star)
{
    if (text_equal(star->text, "*"))
        return scope->tables.count == 1 ? scope->tables.items : NULL;
    Strings parts = text_split(scope->arena, star->text, ".");
    const FromTable *table = parts.count > 1 ? take_qualifier(scope, &parts) : NULL;
    return parts.count == 1 && text_equal(parts.items[0], "*") ? table : NULL;
}

static void add_output(NameScope *scope, const char *name, Term *term)
{
    PUSH(scope->arena, scope->reading.outputs, (OutputTerm){name, term});
}

/* The server qualifies the name of a column that several tables have, but for the first of two. */
static const char *name_of_column(const NameScope *scope, const FromTable *table,
                                  const char *column)
{
    bool is_first = scope->tables.count <= 2 && table == scope->tables.items;
    bool is_plain = is_first || table_with(scope, column) == table;
    return is_plain && !map_get(&scope->aliases, column) ? column : NULL;
}

static void add_star(NameScope *scope, const SqlNode *star)
{
    const FromTable *table = table_of_star(scope, star);
    if (!table || !table->is_known || scope->has_array_join || !only_excludes_names(star)) {
        scope->is_literal = true;
        return;
    }
    EACH(i, table->columns) {
        const Column *column = &table->columns.items[i];
        if (column->kind == COLUMN_STORED && !is_excluded(star, column->name))
            add_output(scope, name_of_column(scope, table, column->name),
                       column_term(scope, table, column->name));
    }
}

static const char *name_of_output(NameScope *scope, const SqlNode *item)
{
    if (item->kind == AST_ALIAS || (item->kind == AST_NAME && !item->first))
        return item->text;
    if (item->kind != AST_NAME)
        return NULL;
    Strings parts = parts_of(scope->arena, item);
    const FromTable *table = take_qualifier(scope, &parts);
    const char *column = strings_join(scope->arena, &parts, ".");
    return table ? name_of_column(scope, table, column) : column;
}

static void read_outputs(NameScope *scope)
{
    SQL_CHILDREN(item, sql_child(scope->select, AST_COLUMNS)) {
        if (item->kind == AST_STAR)
            add_star(scope, item);
        else
            add_output(scope, name_of_output(scope, item), term_of(scope, item));
    }
}

/* Clauses. */

static void add_clause(NameScope *scope, SqlKind kind, Term *term)
{
    PUSH(scope->arena, scope->reading.clauses, (ClauseTerm){kind, term});
}

/* A key of GROUP BY or ORDER BY. A number there is the position of an output. */
static Term *key_term(NameScope *scope, const SqlNode *key)
{
    const OutputTerms *outputs = &scope->reading.outputs;
    if (key->kind == AST_GROUP || key->kind == AST_SORT_KEY)
        return term_make(scope->terms, "keys", terms_of_children(scope, key, key_term));
    int64_t place = key->kind == AST_NUMBER ? text_integer(key->text) : 0;
    bool is_place = place > 0 && (size_t)place <= outputs->count;
    scope->is_literal |=
        place < 0 || (key->kind == AST_NAME && text_equal_any_case(key->text, "ALL"));
    Term *term = is_place ? outputs->items[place - 1].term : term_of(scope, key);
    /* A row of totals holds the default of each key's type. */
    bool has_totals = sql_child(scope->select, AST_TOTALS) || key->parent->kind == AST_GROUP;
    return has_totals ? term : term_as_key(term);
}

static Term *all_outputs(NameScope *scope)
{
    TermList keys = {0};
    EACH(i, scope->reading.outputs)
        PUSH(scope->arena, keys, term_as_key(scope->reading.outputs.items[i].term));
    scope->is_literal |= sql_child(scope->select, AST_TOTALS) != NULL;
    return term_of_set(scope->terms, "all outputs", keys);
}

/* USING and ARRAY JOIN take a name as such, too. */
static Term *joined_term(NameScope *scope, const SqlNode *item)
{
    bool is_named = item->parent->kind != AST_ON && item->kind == AST_NAME && !item->first;
    return labelled(scope, "joined", is_named ? item->text : NULL, term_of(scope, item));
}

static TermList join_terms(NameScope *scope, const SqlNode *from)
{
    TermList parts = {0};
    PUSH(scope->arena, parts, scope->from);
    for (const SqlNode *join = from->first->next; join; join = join->next) {
        const SqlNode *list = join->kind == AST_JOIN ? join->first->next : join;
        Term *part = term_make(scope->terms, list ? list->text : "",
                               list ? terms_of_children(scope, list, joined_term) : (TermList){0});
        PUSH(scope->arena, parts, part);
    }
    return parts;
}

/* stb adds these two to a view where it needs them. */
static void add_settings(NameScope *scope, const SqlNode *clause)
{
    TermList settings = {0};
    SQL_CHILDREN(setting, clause) {
        if (!text_equal(setting->text, "allow_experimental_refreshable_materialized_view") &&
            !text_equal(setting->text, "distributed_product_mode"))
            PUSH(scope->arena, settings, TERM(scope->terms, sql_canonical(scope->arena, setting)));
    }
    if (settings.count > 0)
        add_clause(scope, AST_SETTINGS, term_of_set(scope->terms, "settings", settings));
}

static void read_clause(NameScope *scope, const SqlNode *clause)
{
    TermList parts = {0};
    bool has_keys = clause->kind == AST_GROUP_BY || clause->kind == AST_ORDER_BY;
    if (clause->kind == AST_FROM)
        parts = join_terms(scope, clause);
    else if (!clause->first && (clause->kind == AST_DISTINCT || has_keys))
        PUSH(scope->arena, parts, all_outputs(scope));
    else
        parts = terms_of_children(scope, clause, has_keys ? key_term : term_of);
    add_clause(scope, clause->kind,
               term_make(scope->terms, clause->text ? clause->text : "", parts));
}

/* A SELECT. */

static bool changes_the_rules(const SqlNode *node)
{
    static const char *const settings[] = {"prefer_column_name_to_alias",
                                           "enable_positional_arguments",
                                           "group_by_use_nulls",
                                           "enable_analyzer",
                                           "allow_experimental_analyzer",
                                           "cast_",
                                           "asterisk_include_"};
    for (size_t i = 0; node->kind == AST_SETTING && i < COUNT(settings); i++) {
        if (text_starts_with(node->text, settings[i]))
            return true;
    }
    const SqlNode *parent = node->parent;
    if (node->kind == AST_NUMBER)
        return parent->kind == AST_DISTINCT ||
               (parent->kind == AST_LIST && sql_ancestor(node, AST_LIMIT_BY));
    return node->kind == AST_INTERPOLATE ||
           (node->kind == AST_WITH && text_equal(node->text, "WITH RECURSIVE")) ||
           (node->kind == AST_PHRASE && text_equal(node->text, "BY ALL"));
}

static void find_aliases(NameScope *scope, const SqlNode *root)
{
    for (const SqlNode *node = root; node;
         node = node->kind == AST_QUERY ? sql_skip(node, root) : sql_next(node, root)) {
        scope->is_literal |= changes_the_rules(node);
        if (node->kind != AST_ALIAS || node->parent->kind == AST_ARRAY_JOIN)
            continue;
        const SqlNode *lambda = sql_ancestor(node, AST_LAMBDA);
        scope->is_literal |= map_get(&scope->aliases, node->text) ||
                             (lambda && sql_ancestor(lambda, AST_SELECT) == scope->select);
        Alias *alias = NEW(scope->arena, Alias);
        alias->node = node;
        map_put(&scope->aliases, node->text, alias);
    }
}

/* An alias of an ARRAY JOIN is an element, and the server may take another of its name for it. */
static void check_array_aliases(NameScope *scope)
{
    const SqlNode *from = sql_child(scope->select, AST_FROM);
    for (const SqlNode *join = from ? from->first : NULL; join; join = join->next) {
        for (const SqlNode *item = join->first; item && join->kind == AST_ARRAY_JOIN;
             item = item->next)
            scope->is_literal |= item->kind == AST_ALIAS && map_get(&scope->aliases, item->text);
    }
}

static bool is_inside(const SqlNode *node, const SqlNode *root)
{
    while (node && node != root)
        node = node->parent;
    return node != NULL;
}

/* One node of a SELECT that is taken as it is written, without its children. */
static Term *literal_term(NameScope *scope, const SqlNode *node)
{
    NamedTable named = table_named_by(scope->reader->catalog, node);
    if (named.name)
        return relation_term(scope, named);
    const SqlNode *cte = sql_find_cte(node);
    if (cte && !is_inside(cte, scope->select) && !is_inside(node, cte))
        return labelled(scope, "CTE", cte->text, query_term(scope, cte->last, &(FromTable){0}));
    Term *term =
        labelled(scope, text_format(scope->arena, "%d %zu", node->kind, sql_child_count(node)),
                 node->kind == AST_STRING ? sql_canonical(scope->arena, node) : node->text, NULL);
    if (node->kind == AST_NAME)
        note_outer_qualifier(scope, node);
    return node->kind == AST_NAME || node->kind == AST_CALL
               ? with_outer_alias(scope, node->text, term)
               : term;
}

static void read_literally(NameScope *scope)
{
    const Catalog *catalog = scope->reader->catalog;
    scope->reading = (QueryTerms){0};
    TermList parts = {0};
    for (const SqlNode *node = scope->select; node;) {
        const SqlNode *whole = node->kind == AST_QUERY && node_follows_in(scope->arena, node)
                                   ? table_read_whole(node)
                                   : NULL;
        bool is_table = whole && table_named_by(catalog, whole->first).name;
        Term *part = literal_term(scope, is_table ? whole->first : node);
        PUSH(scope->arena, parts, part);
        node = is_table || table_named_by(catalog, node).name ? sql_skip(node, scope->select)
                                                              : sql_next(node, scope->select);
    }
    add_clause(scope, AST_SELECT, term_make(scope->terms, "as written", parts));
}

static QueryTerms read_select(QueryReader *reader, NameScope *outer, const SqlNode *select)
{
    Arena *arena = reader->terms->arena;
    NameScope scope = {reader, arena, reader->terms, outer, select, .aliases.arena = arena};
    const SqlNode *settings = sql_child(select->parent, AST_SETTINGS);
    find_aliases(&scope, select);
    if (settings)
        find_aliases(&scope, settings);
    check_array_aliases(&scope);
    if (!scope.is_literal) {
        read_tables(&scope);
        read_outputs(&scope);
    }
    SQL_CHILDREN(clause, select) {
        if (scope.is_literal || clause->kind == AST_WITH || clause->kind == AST_COLUMNS)
            continue;
        if (clause->kind == AST_SETTINGS)
            add_settings(&scope, clause);
        else
            read_clause(&scope, clause);
    }
    scope.reading.is_understood = true;
    if (scope.is_literal)
        read_literally(&scope);
    if (settings)
        add_settings(&scope, settings);
    return scope.reading;
}

static Term *reading_term(Terms *terms, const QueryTerms *reading)
{
    TermList parts = {0};
    EACH(i, reading->outputs) {
        OutputTerm output = reading->outputs.items[i];
        PUSH(terms->arena, parts,
             TERM(terms, text_format(terms->arena, "output %s", output.name ? output.name : ""),
                  output.term));
    }
    EACH(i, reading->clauses)
        PUSH(terms->arena, parts, reading->clauses.items[i].term);
    Term *term = term_make(terms, "select", parts);
    term->shapes_rows = false;
    return term;
}

/* The types of a union are not those of its first branch. */
static void take_outputs(Arena *arena, FromTable *table, const QueryTerms *reading, bool is_union)
{
    table->is_known = reading->is_understood;
    EACH(i, reading->outputs) {
        OutputTerm output = reading->outputs.items[i];
        table->is_known &= output.name != NULL;
        if (output.name)
            PUSH(arena, table->columns,
                 (Column){output.name, .type = is_union ? NULL : output.term->type});
    }
}

/* The later branches of a union see the WITH of the first, which no scope of theirs has. */
static bool shares_aliases(const SqlNode *query)
{
    const SqlNode *with = sql_child(sql_first_select(query), AST_WITH);
    return sql_child(query, AST_SET_OPERATOR) && with && sql_child(with, AST_ALIAS);
}

/* Gives `table` the columns of the query. */
static Term *query_term(NameScope *outer, const SqlNode *query, FromTable *table)
{
    QueryReader *reader = outer->reader;
    if (shares_aliases(query)) {
        NameScope scope = {reader, outer->arena, outer->terms, outer, .select = query};
        read_literally(&scope);
        return scope.reading.clauses.items[0].term;
    }
    TermList parts = {0};
    reader->is_too_deep |= reader->depth++ >= DEEPEST;
    SQL_CHILDREN(branch, query) {
        if (branch->kind == AST_SETTINGS || reader->is_too_deep)
            continue;
        bool is_select = branch->kind == AST_SELECT;
        QueryTerms reading = is_select ? read_select(reader, outer, branch) : (QueryTerms){0};
        Term *part = is_select ? reading_term(outer->terms, &reading) : term_of(outer, branch);
        PUSH(outer->arena, parts, part);
        if (branch == query->first)
            take_outputs(outer->arena, table, &reading, sql_child(query, AST_SET_OPERATOR));
    }
    reader->depth--;
    return term_make(outer->terms, "query", parts);
}

static NameScope empty_scope(QueryReader *reader)
{
    Arena *arena = reader->terms->arena;
    return (NameScope){reader, arena, reader->terms, .aliases.arena = arena};
}

QueryTerms query_terms_of(QueryReader *reader, const SqlNode *query)
{
    if (query->first->kind == AST_SELECT && !sql_child(query, AST_SET_OPERATOR))
        return read_select(reader, NULL, query->first);
    NameScope scope = empty_scope(reader);
    add_clause(&scope, AST_SELECT, query_term(&scope, query, &(FromTable){0}));
    return scope.reading;
}

Term *constant_term_of(QueryReader *reader, const SqlNode *expression)
{
    NameScope scope = empty_scope(reader);
    return term_of(&scope, expression);
}
