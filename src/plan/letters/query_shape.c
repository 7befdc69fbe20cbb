#include "plan/letters/query_shape.h"

#include "base/text.h"
#include "sql/function_names.h"
#include "sql/functions.h"

#include <string.h>

/* Apart from its subqueries. */
static bool combines_rows(const SqlNode *select)
{
    for (const SqlNode *node = select; node;) {
        if (node->kind == AST_GROUP_BY || node->kind == AST_OVER ||
            (node->kind == AST_CALL && node->parent->kind != AST_TABLE &&
             sql_is_aggregate_function(node->text)))
            return true;
        bool is_opaque = node->kind == AST_QUERY || node->kind == AST_TYPE;
        node = is_opaque ? sql_skip(node, select) : sql_next(node, select);
    }
    return false;
}

/* The input is the leftmost table, so a look-up on the right of a join may aggregate. A recursive
 * CTE has no bottom, and counts as combining. */
static bool combines_input(const SqlNode *query, int depth)
{
    enum { DEEPEST = 64 };
    if (!query || depth > DEEPEST)
        return query != NULL;
    SQL_CHILDREN(branch, query) {
        const SqlNode *from = branch->kind == AST_SELECT ? sql_child(branch, AST_FROM) : NULL;
        const SqlNode *inner = from                        ? sql_query_behind(from->first)
                               : branch->kind == AST_QUERY ? branch
                                                           : NULL;
        if ((from && combines_rows(branch)) || combines_input(inner, depth + 1))
            return true;
    }
    return false;
}

static bool takes_every_match(const char *join)
{
    return strstr(join, "RIGHT") || !(strstr(join, "ANY") || strstr(join, "ASOF") ||
                                      strstr(join, "SEMI") || strstr(join, "ANTI"));
}

QueryShape query_shape(const SqlNode *query)
{
    QueryShape shape = {.combines = combines_input(query, 0)};
    SQL_WALK(node, query) {
        shape.multiplies |= node->kind == AST_ARRAY_JOIN || node->kind == AST_SET_OPERATOR ||
                            sql_calls_array_join(node);
        shape.joins_all |= node->kind == AST_JOIN && takes_every_match(node->text);
        shape.reads_clock |= sql_reads_clock(node);
    }
    return shape;
}
