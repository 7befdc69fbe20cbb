/* Calls of functions, table functions among them. */
#include "base/text.h"
#include "sql/grammar.h"

/* At the start of a list, `x, y -> ...` is one lambda of two parameters. */
SqlNode *parse_first_item(Parser *p)
{
    size_t start = p->at, ahead = 0;
    while (sees_name(p, ahead) && sees_at(p, ahead + 1, ","))
        ahead += 2;
    if (!sees_name(p, ahead) || !sees_at(p, ahead + 1, "->"))
        return parse_aliased(p);
    SqlNode *lambda = parse_lambda(p);
    return take(p, "AS") ? parse_alias_of(p, lambda, start) : lambda;
}

/* argument = aliased | "SETTINGS" settings */
static SqlNode *parse_argument(Parser *p, Rule *item)
{
    if (sees_name(p, 1) && sees_at(p, 2, "=") && take(p, "SETTINGS"))
        return parse_settings(p);
    return item(p);
}

void parse_arguments(Parser *p, SqlNode *parent)
{
    if (!sees(p, ")"))
        node_add(p, parent, parse_argument(p, parse_first_item));
    while (take(p, ",") && !sees(p, ")"))
        node_add(p, parent, parse_argument(p, parse_aliased));
    if (!sees(p, ")"))
        parser_fail(p, "',' or ')'");
    node_close(p, parent, ")");
}

/* view = "view" "(" query ")" | "viewIfPermitted" "(" query "ELSE" call ")" */
static SqlNode *parse_view(Parser *p, SqlNode *call)
{
    size_t start = p->at;
    SqlNode *query = parse_query(p);
    if (sees(p, "ELSE")) {
        query = node_over(p, AST_PHRASE, NULL, start, query);
        node_add_phrase(p, query, "ELSE", parse_expression);
    }
    return node_close(p, node_add(p, call, query), ")");
}

/* quantifier = [ "DISTINCT" | "ALL" ]. Returns whether it is DISTINCT. */
static bool take_quantifier(Parser *p)
{
    if (sees_one_of(p, 1, ", ) . = AS"))
        return false;
    return !take(p, "ALL") && take(p, "DISTINCT");
}

/* filter = "FILTER" "(" "WHERE" aliased ")", which is the combinator If */
static void add_filter(Parser *p, SqlNode *call)
{
    if (!take(p, "FILTER ( WHERE"))
        return;
    if (text_equal_any_case(call->text, "count") && call->first && call->first == call->last &&
        call->first->kind == AST_STAR)
        call->first = call->last = NULL;
    call->text = text_format(p->arena, "%sIf", call->text);
    node_close(p, node_add(p, call, parse_aliased(p)), ")");
}

static const char *dotted(Parser *p, const SqlNode *name)
{
    if (!name->first)
        return name->text;
    Buf text = {.arena = p->arena};
    buf_add(&text, name->text);
    SQL_CHILDREN(part, name)
        buf_printf(&text, ".%s", part->text);
    return buf_text(&text);
}

/* call = name [ "(" quantifier arguments ")" ] "(" quantifier arguments ")" [ filter ]
 *        [ "RESPECT NULLS" | "IGNORE NULLS" ] [ "OVER" ( name | window ) ] */
SqlNode *parse_call(Parser *p, SqlNode *name, size_t start)
{
    SqlNode *call = node_new(p, AST_CALL, dotted(p, name), start);
    call->is_verbatim = p->tokens[start].kind == TOKEN_WORD && !name->first;
    bool has_parameters = sees_at(p, past_brackets(p, 0), "(");
    bool holds_query = sees_subquery(p, 0) && (text_equal_any_case(call->text, "view") ||
                                               text_equal_any_case(call->text, "viewIfPermitted"));
    expect(p, "(");
    if (holds_query)
        return parse_view(p, call);
    bool is_distinct = take_quantifier(p);
    if (has_parameters) {
        SqlNode *parameters = node_new(p, AST_PARAMETERS, NULL, p->at - 1);
        parse_arguments(p, parameters);
        node_add(p, call, parameters);
        expect(p, "(");
        is_distinct |= take_quantifier(p);
    }
    parse_arguments(p, call);
    if (is_distinct)
        call->text = text_format(p->arena, "%sDistinct", call->text);
    add_filter(p, call);
    if (!node_add_phrase(p, call, "RESPECT NULLS", NULL))
        node_add_phrase(p, call, "IGNORE NULLS", NULL);
    size_t over = p->at;
    if (take(p, "OVER"))
        node_add(
            p, call,
            node_over(p, AST_OVER, "OVER", over, sees(p, "(") ? parse_window(p) : parse_part(p)));
    return call;
}
