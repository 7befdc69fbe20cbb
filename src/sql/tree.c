#include "sql/tree.h"

#include "base/text.h"

const SqlNode *sql_next(const SqlNode *node, const SqlNode *root)
{
    return node->first ? node->first : sql_skip(node, root);
}

const SqlNode *sql_skip(const SqlNode *node, const SqlNode *root)
{
    while (node != root && !node->next)
        node = node->parent;
    return node == root ? NULL : node->next;
}

SqlNode *sql_append(SqlNode *parent, SqlNode *child)
{
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    child->parent = parent;
    child->next = NULL;
    return child;
}

const SqlNode *sql_child(const SqlNode *node, SqlKind kind)
{
    SQL_CHILDREN(child, node) {
        if (child->kind == kind)
            return child;
    }
    return NULL;
}

const SqlNode *sql_last_child(const SqlNode *node)
{
    return node->last;
}

size_t sql_child_count(const SqlNode *node)
{
    size_t count = 0;
    SQL_CHILDREN(child, node)
        count++;
    return count;
}

const SqlNode *sql_ancestor(const SqlNode *node, SqlKind kind)
{
    do
        node = node->parent;
    while (node && node->kind != kind);
    return node;
}

const SqlNode *sql_unaliased(const SqlNode *node)
{
    while (node->kind == AST_ALIAS)
        node = node->first;
    return node;
}

const char *sql_name_last(const SqlNode *name)
{
    return name->first ? sql_last_child(name)->text : name->text;
}

const SqlNode *sql_first_select(const SqlNode *query)
{
    while (query->kind == AST_QUERY)
        query = query->first;
    return query;
}

/* The CTE called `name` in the WITH of a SELECT, other than `except`. */
static const SqlNode *cte_of(const SqlNode *select, const char *name, const SqlNode *except)
{
    const SqlNode *with = select->first;
    if (!with || with->kind != AST_WITH)
        return NULL;
    bool is_recursive = text_equal(with->text, "WITH RECURSIVE");
    SQL_CHILDREN(cte, with) {
        if (cte->kind == AST_CTE && text_equal(cte->text, name) && (cte != except || is_recursive))
            return cte;
    }
    return NULL;
}

const SqlNode *sql_find_cte(const SqlNode *name)
{
    if (name->kind != AST_NAME || name->first)
        return NULL;
    const SqlNode *inside = NULL, *found = NULL;
    for (const SqlNode *node = name; node->parent && !found; node = node->parent) {
        const SqlNode *parent = node->parent;
        if (parent->kind == AST_CTE)
            inside = parent;
        else if (parent->kind == AST_SELECT)
            found = cte_of(parent, name->text, inside);
        else if (parent->kind == AST_QUERY && node != parent->first)
            found = cte_of(sql_first_select(parent), name->text, NULL);
    }
    return found;
}

static bool is_bound(const SqlNode *name, const SqlNodes *lambdas)
{
    EACH(i, *lambdas) {
        SQL_CHILDREN(parameter, lambdas->items[i]) {
            if (parameter->kind == AST_PART && text_equal(parameter->text, name->text))
                return true;
        }
    }
    return false;
}

SqlNodes sql_column_names(Arena *arena, const SqlNode *expression)
{
    SqlNodes names = {0}, lambdas = {0};
    for (const SqlNode *node = expression; node;) {
        if (node->kind == AST_QUERY || node->kind == AST_TYPE) {
            node = sql_skip(node, expression);
            continue;
        }
        while (lambdas.count > 0) {
            Span scope = lambdas.items[lambdas.count - 1]->span;
            if (node->span.start >= scope.start && node->span.end <= scope.end)
                break;
            lambdas.count--;
        }
        if (node->kind == AST_LAMBDA)
            PUSH(arena, lambdas, node);
        else if (node->kind == AST_NAME && !is_bound(node, &lambdas))
            PUSH(arena, names, node);
        node = sql_next(node, expression);
    }
    return names;
}

const SqlNode *sql_query_behind(const SqlNode *table)
{
    const SqlNode *cte = sql_find_cte(table->first);
    return cte ? cte->last : table->first->kind == AST_QUERY ? table->first : NULL;
}

bool sql_mentions(const SqlNode *tree, const char *name)
{
    SQL_WALK(node, tree) {
        if ((node->kind == AST_NAME || node->kind == AST_PART) && text_equal(node->text, name))
            return true;
    }
    return false;
}
