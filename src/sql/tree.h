/* tree.h: parsed SQL. Every node has the same shape; its kind says what the text and children are.
 *
 * Parentheses leave no node. Syntax that ClickHouse reads as a function call (CASE, INTERVAL,
 * EXTRACT, TRIM, `a ? b : c`, count(DISTINCT x), FILTER ...) is that call here too.
 * A chain such as `a + b + c ...` is as deep as it is long, so walk with SQL_WALK, not recursion.
 */
#pragma once

#include "base/span.h"

typedef enum {
    /* Queries. A statement, a subquery and the body of a CTE are each an AST_QUERY. */
    AST_QUERY,        /* branch { SET_OPERATOR branch } [FORMAT] [SETTINGS]; a branch is a SELECT,
                       * or a QUERY if it is a set operation in parentheses */
    AST_SET_OPERATOR, /* text: "UNION ALL", "EXCEPT" ... */
    AST_SELECT,       /* its clauses, of the kinds from AST_WITH to AST_SETTINGS, in that order */

    /* Clauses. The text is the keyword; the children are expressions unless said otherwise. */
    AST_WITH,     /* CTEs and aliased expressions; text: "WITH" or "WITH RECURSIVE" */
    AST_DISTINCT, /* the keys of DISTINCT ON, if any */
    AST_TOP,
    AST_COLUMNS, /* the select list, which every SELECT has */
    AST_FROM,    /* TABLE { JOIN | ARRAY_JOIN } */
    AST_PREWHERE,
    AST_WHERE,
    AST_GROUP_BY, /* text: "GROUP BY", or that and "ALL", "ROLLUP", "CUBE" or "GROUPING SETS" */
    AST_TOTALS,   /* text: "WITH TOTALS", "WITH ROLLUP" or "WITH CUBE" */
    AST_HAVING,
    AST_WINDOWS,
    AST_QUALIFY,
    AST_ORDER_BY, /* SORT_KEYs */
    AST_INTERPOLATE,
    AST_LIMIT_BY,
    AST_LIMIT,    /* also OFFSET and FETCH */
    AST_SETTINGS, /* SETTINGs */
    AST_FORMAT,   /* also INTO OUTFILE */

    /* Parts of clauses. */
    AST_CTE,        /* text: its name; the last child is its QUERY */
    AST_TABLE,      /* text: its alias or NULL; first child: NAME, CALL (table function) or QUERY;
                     * then PHRASEs such as "FINAL" and "SAMPLE" */
    AST_JOIN,       /* text: "LEFT ANY JOIN", "," ...; TABLE [ON | USING] */
    AST_ARRAY_JOIN, /* expressions */
    AST_ON,
    AST_USING,
    AST_SORT_KEY, /* an expression, then PHRASEs such as "DESC"; ASC leaves none */
    AST_SETTING,  /* text: its name; the child, if any, is its value */
    AST_TTL,      /* a PHRASE for each rule */

    /* Expressions. */
    AST_ALIAS,      /* text: the alias; one expression */
    AST_NAME,       /* text: the first part, unquoted; a PART for each part after a dot */
    AST_PART,       /* text: unquoted */
    AST_STAR,       /* `*`, `t.*` or COLUMNS(...), with any APPLY, EXCEPT and REPLACE */
    AST_NUMBER,     /* text: as written, with its minus sign */
    AST_STRING,     /* text: its value, of `length` bytes */
    AST_CONSTANT,   /* text: "NULL", "true" or "false" */
    AST_PARAMETER,  /* {name:Type} or @@variable */
    AST_CALL,       /* text: the name; [PARAMETERS] arguments [PHRASE] [OVER] */
    AST_PARAMETERS, /* the first list in quantile(0.9)(x) */
    AST_OVER,
    AST_OPERATOR, /* text: "+", "=", "AND", "NOT IN", "IS NULL", "BETWEEN" ...; its operands */
    AST_CAST,     /* `e::T` or CAST(e AS T): the expression, then a TYPE; see sql_cast_type.
                   * text: for `[1, 2]::T`, the literal as written, which is what ClickHouse casts */
    AST_ARRAY,
    AST_TUPLE,
    AST_ELEMENT, /* `a[i]`, `t.1` or `f(x).field`: the container, then the index or a PART */
    AST_LAMBDA,  /* a PART for each parameter, then the body */

    AST_TYPE,  /* text: its name as written; its arguments: TYPEs, FIELDs and expressions */
    AST_FIELD, /* text: the name of a tuple's field; its TYPE */

    /* Syntax that nothing needs to tell apart, kept so that the tree is complete. */
    AST_PHRASE, /* text: keywords in upper case, or NULL; then whatever follows them */
    AST_LIST,   /* items with commas between them */
    AST_GROUP,  /* the same, in parentheses */
} SqlKind;

typedef struct SqlNode SqlNode;
struct SqlNode {
    SqlKind kind : 8;
    bool is_parenthesised : 1;
    bool is_verbatim : 1; /* the text is syntax, not a name to quote: {t:Identifier}, `.:Int8` */
    uint32_t length;      /* of a string */
    const char *text;
    Span span; /* without the parentheses around it */
    SqlNode *parent, *first, *last, *next;
};

/* Loops over the children of a node. */
#define SQL_CHILDREN(child, node)                                                                  \
    for (const SqlNode *child = (node)->first; child; child = child->next)

/* Loops over `root` and all below it, parents before children. */
#define SQL_WALK(node, root) for (const SqlNode *node = (root); node; node = sql_next(node, root))

/* The node after `node` in a walk of `root`, or NULL. sql_skip leaves out the node's children. */
const SqlNode *sql_next(const SqlNode *node, const SqlNode *root);
const SqlNode *sql_skip(const SqlNode *node, const SqlNode *root);

/* Makes `child` the last child of `parent`, and returns it. */
SqlNode *sql_append(SqlNode *parent, SqlNode *child);

/* The first child of a kind, or NULL. */
const SqlNode *sql_child(const SqlNode *node, SqlKind kind);
const SqlNode *sql_last_child(const SqlNode *node);
size_t sql_child_count(const SqlNode *node);

/* The nearest node of a kind above `node`, or NULL. */
const SqlNode *sql_ancestor(const SqlNode *node, SqlKind kind);

/* The expression under an alias; any other node is returned as it is. */
const SqlNode *sql_unaliased(const SqlNode *node);

/* The last part of a name: "c" for `a.b.c`. */
const char *sql_name_last(const SqlNode *name);

/* Whether any name in the tree, or any part of one, is this. */
bool sql_mentions(const SqlNode *tree, const char *name);

/* The leftmost SELECT of a query. */
const SqlNode *sql_first_select(const SqlNode *query);

/* The AST_CTE that a table name refers to from where it stands, or NULL. */
const SqlNode *sql_find_cte(const SqlNode *name);

/* The subquery or CTE that an AST_TABLE stands for, or NULL if it is a relation or a function. */
const SqlNode *sql_query_behind(const SqlNode *table);

/* The AST_NAMEs in an expression that stand for columns, in order: not the parameters of lambdas,
 * the unit in dateDiff(day, ...) or anything inside a subquery. */
typedef LIST(const SqlNode *) SqlNodes;
SqlNodes sql_column_names(Arena *arena, const SqlNode *expression);
