/* Statements, set operations and the clauses of a SELECT other than FROM. */
#include "sql/canonical.h"
#include "sql/grammar.h"
#include "sql/parser.h"

/* After a word that may be a keyword, these show that it is a column's name. */
#define AFTER_A_NAME ", ) . :: = == != <> < > <= >= / % || ? AS"
/* So do these, where the keyword could not be followed by an expression. */
#define OPERATORS "+ - * [ IN IS NOT LIKE ILIKE AND OR BETWEEN"

/* Adds `keyword operand` to `select` as a clause, if it is there. */
static SqlNode *add_clause(Parser *p, SqlNode *select, SqlKind kind, const char *keyword)
{
    size_t start = p->at;
    return take(p, keyword) ? sql_append(select, node_new(p, kind, keyword, start)) : NULL;
}

static void add_condition(Parser *p, SqlNode *select, SqlKind kind, const char *keyword)
{
    SqlNode *clause = add_clause(p, select, kind, keyword);
    if (clause)
        node_add(p, clause, parse_aliased(p));
}

/* with-item = name [ column-aliases ] "AS" [ "MATERIALIZED" ] subquery | aliased */
static SqlNode *parse_with_item(Parser *p)
{
    size_t start = p->at, after = sees_at(p, 1, "(") ? past_brackets(p, 1) : 1;
    if (!sees_name(p, 0) || !(sees_at(p, after, "AS (") || sees_at(p, after, "AS MATERIALIZED (")))
        return parse_aliased(p);
    SqlNode *cte = node_new(p, AST_CTE, expect_name(p, "a name"), start);
    if (sees(p, "("))
        node_add(p, cte, parse_column_aliases(p));
    node_add_phrase(p, cte, "AS", NULL);
    node_add_phrase(p, cte, "MATERIALIZED", NULL);
    return node_add(p, cte, parse_subquery(p));
}

/* with = "WITH" [ "RECURSIVE" ] with-item { "," with-item } [ "," ] */
static void add_with(Parser *p, SqlNode *select)
{
    SqlNode *with = add_clause(p, select, AST_WITH, "WITH");
    if (!with)
        return;
    if (!sees_one_of(p, 1, AFTER_A_NAME) && take(p, "RECURSIVE"))
        with->text = "WITH RECURSIVE";
    do
        node_add(p, with, parse_with_item(p));
    while (take(p, ",") && !sees(p, "SELECT"));
}

/* modifiers = [ "ALL" | "DISTINCT" [ "ON" "(" list ")" ] ] [ "TOP" number [ "WITH TIES" ] ] */
static void add_modifiers(Parser *p, SqlNode *select)
{
    if (sees_one_of(p, 1, AFTER_A_NAME) && !sees_at(p, 1, "."))
        return;
    SqlNode *clause = add_clause(p, select, AST_DISTINCT, "DISTINCT ON");
    if (clause) {
        expect(p, "(");
        node_close(p, node_add_list(p, clause, parse_aliased), ")");
    } else if (!take(p, "ALL")) {
        add_clause(p, select, AST_DISTINCT, "DISTINCT");
    }
    size_t count = sees_at(p, 1, "(") ? 2 : 1;
    if (peek(p, count).kind == TOKEN_NUMBER && (clause = add_clause(p, select, AST_TOP, "TOP"))) {
        bool is_wrapped = take(p, "(");
        node_add(p, clause, parse_operand(p));
        if (is_wrapped)
            expect(p, ")");
        node_add_phrase(p, clause, "WITH TIES", NULL);
    }
}

/* After a comma, FROM starts the clause, unless what follows shows that it names a column. */
static bool sees_end_of_columns(const Parser *p)
{
    if (sees(p, "FROM"))
        return !sees_one_of(p, 1, AFTER_A_NAME " FROM " OPERATORS) && peek(p, 1).kind != TOKEN_END;
    return peek(p, 0).kind == TOKEN_END || sees_one_of(p, 0, "; )");
}

/* columns = select-item { "," select-item } [ "," ]
 * ClickHouse allows the last comma only after an item without an alias. */
static SqlNode *parse_columns(Parser *p)
{
    SqlNode *columns = node_new(p, AST_COLUMNS, NULL, p->at);
    if (sees(p, "FROM") && sees_end_of_columns(p) && !sees_at(p, 1, "("))
        parser_fail(p, "a column");
    bool took_comma;
    do
        node_add(p, columns, parse_select_item(p));
    while ((took_comma = take(p, ",")) && !sees_end_of_columns(p));
    if (took_comma && columns->last->kind == AST_ALIAS) {
        p->at--;
        parser_refuse(p, "no column follows this ','", "remove this comma");
    }
    return columns;
}

/* grouping-set = "(" [ list ] ")" | aliased */
static SqlNode *parse_grouping_set(Parser *p)
{
    SqlNode *set = node_new(p, AST_GROUP, NULL, p->at);
    if (!sees(p, "(") || !sees_one_of(p, past_brackets(p, 0), ", )") || sees_subquery(p, 0))
        return node_add(p, set, parse_aliased(p));
    expect(p, "(");
    if (!sees(p, ")"))
        node_add_list(p, set, parse_aliased);
    return node_close(p, set, ")");
}

/* group-by = "GROUP BY" ( "ALL" | ( "ROLLUP" | "CUBE" | "GROUPING SETS" ) "(" list ")" | list )
 *            { "WITH" ( "ROLLUP" | "CUBE" | "TOTALS" ) } */
static void add_group_by(Parser *p, SqlNode *select)
{
    SqlNode *clause;
    if (sees(p, "GROUP BY ROLLUP (") || sees(p, "GROUP BY CUBE (") ||
        sees(p, "GROUP BY GROUPING SETS (")) {
        size_t start = p->at;
        Rule *item = sees_at(p, 2, "GROUPING") ? parse_grouping_set : parse_aliased;
        const char *text =
            TAKE_FIRST(p, "GROUP BY ROLLUP", "GROUP BY CUBE", "GROUP BY GROUPING SETS");
        clause = node_new(p, AST_GROUP_BY, text, start);
        SqlNode *keys = node_new(p, AST_GROUP, NULL, p->at++);
        if (!sees(p, ")"))
            node_add_list(p, keys, item);
        sql_append(select, node_add(p, clause, node_close(p, keys, ")")));
    } else if (!add_clause(p, select, AST_GROUP_BY, "GROUP BY ALL") &&
               (clause = add_clause(p, select, AST_GROUP_BY, "GROUP BY"))) {
        node_add_list(p, clause, parse_aliased);
    }
    while (add_clause(p, select, AST_TOTALS, "WITH ROLLUP") ||
           add_clause(p, select, AST_TOTALS, "WITH CUBE") ||
           add_clause(p, select, AST_TOTALS, "WITH TOTALS")) {
    }
}

/* interpolation = name [ "AS" aliased ] */
static SqlNode *parse_interpolation(Parser *p)
{
    size_t start = p->at;
    SqlNode *item = node_over(p, AST_PHRASE, NULL, start, parse_name(p));
    node_add_phrase(p, item, "AS", parse_aliased);
    return item;
}

/* order-by = "ORDER BY" sort-key { "," sort-key } [ "INTERPOLATE" [ "(" interpolations ")" ] ] */
static void add_order_by(Parser *p, SqlNode *select)
{
    SqlNode *clause = add_clause(p, select, AST_ORDER_BY, "ORDER BY");
    if (!clause)
        return;
    bool is_all = sees(p, "ALL");
    node_add_list(p, clause, parse_sort_key);
    SqlNode *first = clause->first->first;
    if (is_all && first->kind == AST_NAME && !first->first && !clause->first->next) {
        first->kind = AST_PHRASE;
        first->text = "ALL";
    }
    if ((clause = add_clause(p, select, AST_INTERPOLATE, "INTERPOLATE")) && take(p, "(")) {
        if (!sees(p, ")"))
            node_add_list(p, clause, parse_interpolation);
        node_close(p, clause, ")");
    }
}

/* limit = "LIMIT" e [ "," e | "OFFSET" e ] [ "WITH TIES" | "BY" ( "ALL" | list ) ] */
static SqlNode *add_limit(Parser *p, SqlNode *select)
{
    SqlNode *limit = add_clause(p, select, AST_LIMIT, "LIMIT");
    if (!limit)
        return NULL;
    size_t start = p->at;
    SqlNode *first = parse_aliased(p);
    if (take(p, ",")) {
        SqlNode *offset = node_over(p, AST_PHRASE, "OFFSET", start, first);
        node_add(p, node_add(p, limit, parse_aliased(p)), offset);
    } else {
        node_add_phrase(p, node_add(p, limit, first), "OFFSET", parse_aliased);
    }
    if (node_add_phrase(p, limit, "BY ALL", NULL) || node_add_phrase(p, limit, "BY", parse_list))
        limit->kind = AST_LIMIT_BY;
    else
        node_add_phrase(p, limit, "WITH TIES", NULL);
    return limit;
}

/* limits = [ limit-by ] ( limit | [ "OFFSET" e [ rows ] ]
 *          [ "FETCH" ( "FIRST" | "NEXT" ) e rows ( "ONLY" | "WITH TIES" ) ] ) */
static void add_limits(Parser *p, SqlNode *select)
{
    SqlNode *clause = add_limit(p, select);
    if (clause && (clause->kind == AST_LIMIT || add_limit(p, select)))
        return;
    if ((clause = add_clause(p, select, AST_LIMIT, "OFFSET"))) {
        node_add(p, clause, parse_aliased(p));
        if (TAKE_FIRST(p, "ROW", "ROWS"))
            node_add(p, clause, node_new(p, AST_PHRASE, "ROWS", p->at - 1));
    }
    if ((clause = add_clause(p, select, AST_LIMIT, "FETCH FIRST")) ||
        (clause = add_clause(p, select, AST_LIMIT, "FETCH NEXT"))) {
        clause->text = "FETCH FIRST";
        node_add(p, clause, parse_aliased(p));
        if (!TAKE_FIRST(p, "ROW", "ROWS"))
            parser_fail(p, "ROWS");
        node_add(p, clause, node_new(p, AST_PHRASE, "ROWS", p->at - 1));
        if (!node_add_phrase(p, clause, "ONLY", NULL) &&
            !node_add_phrase(p, clause, "WITH TIES", NULL))
            parser_fail(p, "ONLY or WITH TIES");
    }
}

/* setting = name { "." name } [ "=" ( "DEFAULT" | map | expression ) ] */
static SqlNode *parse_setting(Parser *p)
{
    size_t start = p->at;
    Buf name = {.arena = p->arena};
    buf_add(&name, expect_name(p, "the name of a setting"));
    while (take(p, "."))
        buf_printf(&name, ".%s", expect_name(p, "the name of a setting"));
    SqlNode *setting = node_new(p, AST_SETTING, buf_text(&name), start);
    if (!take(p, "=") || node_add_phrase(p, setting, "DEFAULT", NULL))
        return setting;
    bool is_map = sees(p, "{") && !sees_name(p, 1);
    return node_add(p, setting, is_map ? parse_map(p) : parse_expression(p));
}

/* settings = setting { "," setting } */
SqlNode *parse_settings(Parser *p)
{
    return node_add_list(p, node_new(p, AST_SETTINGS, "SETTINGS", p->at), parse_setting);
}

static void add_settings(Parser *p, SqlNode *parent)
{
    SqlNode *clause = add_clause(p, parent, AST_SETTINGS, "SETTINGS");
    if (clause)
        node_add_list(p, clause, parse_setting);
}

/* select = [ with ] ( "SELECT" modifiers columns [ from ] | from "SELECT" modifiers columns )
 *          [ prewhere ] [ where ] [ group-by ] [ having ] [ windows ] [ qualify ] [ order-by ]
 *          limits [ "SETTINGS" settings ] */
static SqlNode *parse_select(Parser *p)
{
    SqlNode *select = node_new(p, AST_SELECT, NULL, p->at);
    add_with(p, select);
    SqlNode *from = take(p, "FROM") ? parse_from(p) : NULL;
    if (!take(p, "SELECT"))
        parser_fail(p, select->first && !from ? "',' or SELECT" : "SELECT");
    add_modifiers(p, select);
    sql_append(select, parse_columns(p));
    if (from || take(p, "FROM"))
        sql_append(select, from ? from : parse_from(p));
    add_condition(p, select, AST_PREWHERE, "PREWHERE");
    add_condition(p, select, AST_WHERE, "WHERE");
    add_group_by(p, select);
    add_condition(p, select, AST_HAVING, "HAVING");
    SqlNode *windows = add_clause(p, select, AST_WINDOWS, "WINDOW");
    if (windows)
        node_add_list(p, windows, parse_named_window);
    add_condition(p, select, AST_QUALIFY, "QUALIFY");
    add_order_by(p, select);
    add_limits(p, select);
    add_settings(p, select);
    select->span.end = p->tokens[p->at - 1].end;
    return select;
}

/* branch = select | subquery */
static SqlNode *parse_branch(Parser *p)
{
    if (!sees(p, "("))
        return parse_select(p);
    SqlNode *query = parse_subquery(p);
    if (query->first->next)
        return query;
    query->first->is_parenthesised = true;
    return query->first;
}

/* query = branch { ( "UNION" | "EXCEPT" | "INTERSECT" ) [ "ALL" | "DISTINCT" ] branch } */
SqlNode *parse_query(Parser *p)
{
    parser_descend(p);
    SqlNode *query = node_new(p, AST_QUERY, NULL, p->at);
    for (;;) {
        node_add(p, query, parse_branch(p));
        size_t start = p->at;
        const char *operation =
            TAKE_FIRST(p, "UNION ALL", "UNION DISTINCT", "UNION", "EXCEPT ALL", "EXCEPT DISTINCT",
                       "EXCEPT", "INTERSECT ALL", "INTERSECT DISTINCT", "INTERSECT");
        if (!operation)
            break;
        node_add(p, query, node_new(p, AST_SET_OPERATOR, operation, start));
    }
    SqlNode *only = query->first->next ? NULL : query->first;
    if (only && only->kind == AST_QUERY) {
        only->span = query->span;
        only->parent = NULL;
        only->is_parenthesised = false;
        query = only;
    }
    return parser_ascend(p, query);
}

SqlNode *query_of_everything(Parser *p, SqlNode *from, size_t start)
{
    SqlNode *columns = node_over(p, AST_COLUMNS, NULL, start, node_new(p, AST_STAR, "*", start));
    SqlNode *select = node_add(p, node_over(p, AST_SELECT, NULL, start, columns), from);
    return node_over(p, AST_QUERY, NULL, start, select);
}

static SqlNode *query_of_function(Parser *p, SqlNode *call, size_t start)
{
    SqlNode *table = node_over(p, AST_TABLE, NULL, start, call);
    return query_of_everything(p, node_over(p, AST_FROM, "FROM", start, table), start);
}

/* explain = "EXPLAIN" [ kind ] [ settings ] query */
static SqlNode *parse_explain(Parser *p)
{
    size_t start = p->at;
    const char *kind =
        TAKE_FIRST(p, "EXPLAIN AST", "EXPLAIN SYNTAX", "EXPLAIN QUERY TREE", "EXPLAIN PIPELINE",
                   "EXPLAIN ESTIMATE", "EXPLAIN ANALYZE", "EXPLAIN CURRENT TRANSACTION");
    if (!kind)
        TAKE_FIRST(p, "EXPLAIN PLAN", "EXPLAIN");
    SqlNode *call = node_new(p, AST_CALL, "viewExplain", start);
    node_add(p, call, string_new(p, kind ? kind : "EXPLAIN", start));
    SqlNode *settings = node_new(p, AST_LIST, NULL, p->at);
    if (sees_at(p, 1, "="))
        node_add_list(p, settings, parse_setting);
    node_add(p, call, string_new(p, sql_canonical(p->arena, settings), start));
    if (!sees(p, ")"))
        node_add(p, call, parse_query(p))->last->is_parenthesised = true;
    return query_of_function(p, call, start);
}

/* subquery = "(" ( query | explain | "VALUES" list ) ")" */
SqlNode *parse_subquery(Parser *p)
{
    expect(p, "(");
    size_t start = p->at;
    SqlNode *query;
    if (sees(p, "EXPLAIN")) {
        query = parse_explain(p);
    } else if (take(p, "VALUES")) {
        SqlNode *call = node_new(p, AST_CALL, "SQLStandardValues", start);
        query = query_of_function(p, node_add_list(p, call, parse_aliased), start);
    } else {
        query = parse_query(p);
    }
    expect(p, ")");
    query->is_parenthesised = true;
    return query;
}

/* `((SELECT 1) UNION ALL (SELECT 2))` is a subquery; `((SELECT 1) + 1)` is not. */
bool sees_subquery(const Parser *p, size_t ahead)
{
    if (!sees_at(p, ahead, "("))
        return false;
    for (size_t i = 0; i < SQL_MAX_NESTING && sees_at(p, ahead + 1, "("); i++, ahead++) {
        if (!sees_one_of(p, past_brackets(p, ahead + 1), ") UNION EXCEPT INTERSECT"))
            return false;
    }
    if (sees_at(p, ahead + 1, "SELECT"))
        return !sees_one_of(p, ahead + 2, ", )");
    if (sees_at(p, ahead + 1, "WITH"))
        return !sees_one_of(p, ahead + 2, AFTER_A_NAME);
    return (sees_at(p, ahead + 1, "FROM") || sees_at(p, ahead + 1, "EXPLAIN")) &&
           !sees_one_of(p, ahead + 2, AFTER_A_NAME " " OPERATORS);
}

/* output = [ "INTO OUTFILE" string { option } ] [ "SETTINGS" settings ] [ "FORMAT" name ]
 *          [ "SETTINGS" settings ] */
static void add_output(Parser *p, SqlNode *query)
{
    SqlNode *clause = add_clause(p, query, AST_FORMAT, "INTO OUTFILE");
    if (clause) {
        node_add(p, clause, parse_string(p));
        while (node_add_phrase(p, clause, "APPEND", NULL) ||
               node_add_phrase(p, clause, "TRUNCATE", NULL) ||
               node_add_phrase(p, clause, "AND STDOUT", NULL) ||
               node_add_phrase(p, clause, "COMPRESSION", parse_string) ||
               node_add_phrase(p, clause, "LEVEL", parse_operand)) {
        }
    }
    add_settings(p, query);
    if ((clause = add_clause(p, query, AST_FORMAT, "FORMAT"))) {
        node_add(p, clause, parse_part(p));
        add_settings(p, query);
    }
    query->span.end = p->tokens[p->at - 1].end;
}

/* statement = query output { ";" } */
SqlNode *parse_statement(Parser *p)
{
    SqlNode *query = parse_query(p);
    add_output(p, query);
    bool has_ended = false;
    while (take(p, ";"))
        has_ended = true;
    if (peek(p, 0).kind == TOKEN_END)
        return query;
    if (has_ended)
        parser_fail(p, "exactly one statement");
    bool is_in_columns = query->last->last && query->last->last->kind == AST_COLUMNS;
    parser_fail(p, is_in_columns ? "',' or FROM" : "the next clause or the end of the query");
}
