/* The FROM clause: tables and joins. */
#include "base/text.h"
#include "sql/grammar.h"

#include <string.h>

static SqlNode *parse_tables(Parser *p, size_t start);

/* column-aliases = "(" name { "," name } ")" */
SqlNode *parse_column_aliases(Parser *p)
{
    SqlNode *names = node_new(p, AST_GROUP, NULL, p->at);
    expect(p, "(");
    return node_close(p, node_add_list(p, names, parse_part), ")");
}

/* ratio = number [ "/" number ] */
static SqlNode *parse_ratio(Parser *p)
{
    size_t start = p->at;
    SqlNode *ratio = node_over(p, AST_PHRASE, NULL, start, parse_operand(p));
    node_add_phrase(p, ratio, "/", parse_operand);
    return ratio;
}

/* relation = subquery | "(" tables ")" | string | name [ "UUID" string ] | call */
static SqlNode *parse_relation(Parser *p)
{
    size_t start = p->at;
    if (sees_subquery(p, 0) || sees(p, "( VALUES"))
        return parse_subquery(p);
    if (take(p, "(")) {
        parser_descend(p);
        SqlNode *query = query_of_everything(p, parse_tables(p, p->at), start + 1);
        if (!query->first->last->first->next)
            parser_fail(p, "JOIN");
        expect(p, ")");
        query->is_parenthesised = true;
        return parser_ascend(p, query);
    }
    if (peek(p, 0).kind == TOKEN_STRING)
        return node_new(p, AST_NAME, parse_string(p)->text, start);
    if (!sees_name(p, 0) && !sees(p, "{"))
        parser_fail(p, "a table");
    SqlNode *name = parse_name(p);
    if (sees(p, "(")) {
        parser_descend(p);
        return parser_ascend(p, parse_call(p, name, start));
    }
    if (peek(p, 1).kind == TOKEN_STRING && take(p, "UUID"))
        parse_string(p);
    return name;
}

/* table = relation [ alias [ column-aliases ] ] [ "FINAL" ] [ "SAMPLE" ratio [ "OFFSET" ratio ] ]
 *         [ "STREAM" [ "CURSOR" map ] ] */
static SqlNode *parse_table(Parser *p)
{
    size_t start = p->at;
    SqlNode *table = node_over(p, AST_TABLE, NULL, start, parse_relation(p));
    if (take(p, "AS") || sees_bare_alias(p)) {
        SqlNode *alias = parse_part(p);
        table->text = alias->text;
        table->is_verbatim = alias->is_verbatim;
        table->span.end = alias->span.end;
    }
    if (sees(p, "(") && (table->text || table->first->kind == AST_QUERY))
        node_add(p, table, parse_column_aliases(p));
    node_add_phrase(p, table, "FINAL", NULL);
    if (node_add_phrase(p, table, "SAMPLE", parse_ratio))
        node_add_phrase(p, table, "OFFSET", parse_ratio);
    if (node_add_phrase(p, table, "STREAM", NULL))
        node_add_phrase(p, table, "CURSOR", parse_map);
    return table;
}

static const char *take_strictness(Parser *p)
{
    return TAKE_FIRST(p, "ANY", "ALL", "ASOF", "SEMI", "ANTI", "ONLY");
}

/* join-operator = [ "GLOBAL" | "LOCAL" ] [ "NATURAL" ] [ strictness ] [ side [ "OUTER" ] ]
 *                 [ strictness ] [ "OUTER" ] "JOIN"
 * Returns the words in one order, without those that change nothing; NULL if there is no join. */
static const char *take_join_operator(Parser *p)
{
    size_t start = p->at;
    const char *locality = TAKE_FIRST(p, "GLOBAL", "LOCAL");
    const char *natural = TAKE_FIRST(p, "NATURAL");
    const char *strictness = take_strictness(p);
    const char *side = TAKE_FIRST(p, "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "PASTE");
    if (side)
        take(p, "OUTER");
    if (!strictness && (strictness = take_strictness(p)))
        take(p, "OUTER");
    if (p->at == start && !sees(p, "JOIN"))
        return NULL;
    expect(p, "JOIN");

    const char *words[] = {locality, natural, text_equal(side, "INNER") ? NULL : side, strictness};
    Buf text = {.arena = p->arena};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (words[i])
            buf_printf(&text, "%s ", words[i]);
    }
    buf_add(&text, "JOIN");
    return buf_text(&text);
}

/* constraint = "ON" aliased | "USING" ( "(" list ")" | list ) */
static void add_constraint(Parser *p, SqlNode *join)
{
    size_t start = p->at;
    if (take(p, "ON")) {
        node_add(p, join, node_over(p, AST_ON, "ON", start, parse_aliased(p)));
    } else if (take(p, "USING")) {
        SqlNode *using = node_new(p, AST_USING, "USING", start);
        bool is_wrapped = take(p, "(");
        node_add_list(p, using, parse_aliased);
        node_add(p, join, is_wrapped ? node_close(p, using, ")") : using);
    } else if (!strstr(join->text, "CROSS") && !strstr(join->text, "PASTE") &&
               !strstr(join->text, "NATURAL")) {
        parser_fail(p, "ON or USING");
    }
}

/* tables = table { "," table | join-operator table constraint | array-join }
 * array-join = [ "LEFT" | "INNER" ] "ARRAY JOIN" list */
static SqlNode *parse_tables(Parser *p, size_t start)
{
    SqlNode *from = node_over(p, AST_FROM, "FROM", start, parse_table(p));
    for (const char *text;;) {
        start = p->at;
        if ((text = TAKE_FIRST(p, "LEFT ARRAY JOIN", "INNER ARRAY JOIN", "ARRAY JOIN"))) {
            SqlNode *join = node_new(p, AST_ARRAY_JOIN, *text == 'L' ? text : "ARRAY JOIN", start);
            node_add(p, from, node_add_list(p, join, parse_aliased));
        } else if (take(p, ",")) {
            node_add(p, from, node_over(p, AST_JOIN, ",", start, parse_table(p)));
        } else if ((text = take_join_operator(p))) {
            SqlNode *join = node_over(p, AST_JOIN, text, start, parse_table(p));
            add_constraint(p, join);
            node_add(p, from, join);
        } else {
            return from;
        }
    }
}

/* from = "FROM" tables, of which the keyword has been taken */
SqlNode *parse_from(Parser *p)
{
    return parse_tables(p, p->at - 1);
}
