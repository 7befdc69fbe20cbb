/* What operators stand between: literals, names, brackets and asterisks. */
#include "base/text.h"
#include "sql/canonical.h"
#include "sql/grammar.h"
#include "sql/quote.h"

#include <string.h>

static SqlNode *verbatim(Parser *p, SqlKind kind, const char *text, size_t start)
{
    SqlNode *node = node_new(p, kind, text, start);
    node->is_verbatim = true;
    return node;
}

SqlNode *string_new(Parser *p, const char *value, size_t start)
{
    SqlNode *string = node_new(p, AST_STRING, value, start);
    string->length = (uint32_t)strlen(value);
    return string;
}

SqlNode *parse_string(Parser *p)
{
    if (peek(p, 0).kind != TOKEN_STRING)
        parser_fail(p, "a string");
    size_t length, start = p->at;
    const char *value = sql_token_value(p->arena, peek(p, 0), &length);
    p->at++;
    SqlNode *string = node_new(p, AST_STRING, value, start);
    string->length = (uint32_t)length;
    return string;
}

static bool sees_number(const Parser *p, size_t ahead)
{
    if (sees_at(p, ahead, "inf") || sees_at(p, ahead, "infinity") || sees_at(p, ahead, "nan"))
        return !sees_at(p, ahead + 1, "(");
    return peek(p, ahead).kind == TOKEN_NUMBER;
}

/* number = [ "-" | "+" ] ( digits | "inf" | "nan" ) */
static SqlNode *parse_number(Parser *p)
{
    size_t start = p->at;
    bool is_negative = !take(p, "+") && take(p, "-");
    const char *text = span_text(p->arena, peek(p, 0).span);
    if (sees_name(p, 0))
        text = text_lower(p->arena, text);
    p->at++;
    return node_new(p, AST_NUMBER, is_negative ? text_format(p->arena, "-%s", text) : text, start);
}

/* parameter = "{" name ":" type "}" */
static SqlNode *parse_parameter(Parser *p)
{
    size_t start = p->at;
    if (!sees_name(p, 1))
        parser_fail(p, "an expression");
    expect(p, "{");
    const char *name = expect_name(p, "the name of a parameter");
    expect(p, ":");
    const char *type = sql_canonical(p->arena, parse_type(p));
    expect(p, "}");
    return verbatim(p, AST_PARAMETER, text_format(p->arena, "{%s:%s}", name, type), start);
}

static bool sees_part(const Parser *p, size_t ahead)
{
    return sees_name(p, ahead) || (sees_at(p, ahead, "{") && sees_at(p, ahead + 2, ": Identifier"));
}

/* part = word | quoted-name | "{" name ":" "Identifier" "}" */
SqlNode *parse_part(Parser *p)
{
    size_t start = p->at;
    if (sees_name(p, 0) || !sees_part(p, 0))
        return node_new(p, AST_PART, expect_name(p, "a name"), start);
    SqlNode *part = parse_parameter(p);
    part->kind = AST_PART;
    return part;
}

/* name = part { "." [ ":" | "^" | "@" ] part | "[" "]" }
 * The marks and the empty brackets select within a JSON column. */
SqlNode *parse_name(Parser *p)
{
    SqlNode *name = parse_part(p);
    name->kind = AST_NAME;
    while (sees(p, ".") || sees(p, "[")) {
        size_t start = p->at;
        const char *mark;
        if (sees(p, ".") && sees_part(p, 1) && !sees(p, ". COLUMNS (")) {
            p->at++;
            node_add(p, name, parse_part(p));
        } else if ((mark = TAKE_FIRST(p, ". :", ". ^", ". @"))) {
            Buf text = {.arena = p->arena};
            buf_add(&text, mark + 2);
            sql_quote_name(&text, expect_name(p, "a name"));
            node_add(p, name, verbatim(p, AST_PART, buf_text(&text), start));
        } else if (take(p, "[ ]")) {
            node_add(p, name, verbatim(p, AST_PART, "[]", start));
        } else {
            break;
        }
    }
    return name;
}

/* map = "{" [ string ":" ( map | operand ) { "," ... } ] "}", which only settings take */
SqlNode *parse_map(Parser *p)
{
    parser_descend(p);
    SqlNode *map = node_new(p, AST_PHRASE, "{", p->at);
    expect(p, "{");
    while (!node_add_phrase(p, map, "}", NULL)) {
        if (map->first && !node_add_phrase(p, map, ",", NULL))
            parser_fail(p, "',' or '}'");
        node_add(p, map, parse_operand(p));
        if (!node_add_phrase(p, map, ":", sees_at(p, 1, "{") ? parse_map : parse_operand))
            parser_fail(p, "':'");
    }
    return parser_ascend(p, map);
}

/* replacement = expression "AS" name */
static SqlNode *parse_replacement(Parser *p)
{
    SqlNode *item = node_new(p, AST_PHRASE, NULL, p->at);
    if (!node_add_phrase(p, node_add(p, item, parse_expression(p)), "AS", parse_part))
        parser_fail(p, "AS");
    return item;
}

static SqlNode *parse_excluded(Parser *p)
{
    return peek(p, 0).kind == TOKEN_STRING ? parse_string(p) : parse_part(p);
}

/* applied = lambda | name [ "(" arguments ")" ] */
static SqlNode *parse_applied(Parser *p)
{
    if (sees_at(p, past_brackets(p, 0), "->") || sees(p, "lambda ("))
        return parse_expression(p);
    SqlNode *function = parse_part(p);
    if (take(p, "(")) {
        function->kind = AST_CALL;
        parse_arguments(p, function);
    }
    return function;
}

/* transformer = ( "APPLY" applied | "EXCEPT" [ "STRICT" ] excluded | "REPLACE" [ "STRICT" ]
 *                 replacement ), with one item, or a list in parentheses */
static bool add_transformer(Parser *p, SqlNode *star)
{
    size_t start = p->at;
    if (sees(p, "EXCEPT") && (sees_subquery(p, 1) || sees_one_of(p, 1, "SELECT ALL DISTINCT WITH")))
        return false;
    const char *keyword =
        TAKE_FIRST(p, "APPLY", "EXCEPT STRICT", "EXCEPT", "REPLACE STRICT", "REPLACE");
    if (!keyword)
        return false;
    Rule *item = *keyword == 'A'   ? parse_applied
                 : *keyword == 'E' ? parse_excluded
                                   : parse_replacement;
    SqlNode *items = node_new(p, AST_GROUP, NULL, p->at);
    if (take(p, "(")) {
        node_add(p, items, item(p));
        if (take(p, ","))
            node_add_list(p, items, *keyword == 'A' ? parse_string : item);
        node_close(p, items, ")");
    } else {
        node_add(p, items, item(p));
    }
    node_add(p, star, node_over(p, AST_PHRASE, keyword, start, items));
    return true;
}

/* star = ( "*" [ ( "LIKE" | "ILIKE" ) string ] | "COLUMNS" "(" list ")" ) { transformer } */
SqlNode *parse_star(Parser *p)
{
    size_t start = p->at;
    SqlNode *star;
    if (take(p, "*")) {
        star = node_new(p, AST_STAR, "*", start);
        if (peek(p, 1).kind == TOKEN_STRING && !node_add_phrase(p, star, "LIKE", parse_string))
            node_add_phrase(p, star, "ILIKE", parse_string);
    } else {
        expect(p, "COLUMNS (");
        SqlNode *columns = node_new(p, AST_GROUP, NULL, start + 1);
        parse_arguments(p, columns);
        star = node_over(p, AST_STAR, "COLUMNS", start, columns);
    }
    while (add_transformer(p, star)) {
    }
    return star;
}

/* named = name | name "." star | call */
static SqlNode *parse_named(Parser *p)
{
    size_t start = p->at;
    SqlNode *name = parse_name(p);
    if (sees(p, "("))
        return parse_call(p, name, start);
    if (!sees(p, ". *") && !sees(p, ". COLUMNS ("))
        return name;
    p->at++;
    SqlNode *star = parse_star(p);
    star->text = text_format(p->arena, "%s.%s", sql_canonical(p->arena, name), star->text);
    star->span.start = name->span.start;
    return star;
}

/* parenthesised = "(" aliased ")" | "(" [ aliased "," { aliased "," } [ aliased ] ] ")" */
static SqlNode *parse_parenthesised(Parser *p)
{
    size_t start = p->at++;
    if (take(p, ")"))
        return node_new(p, AST_TUPLE, NULL, start);
    SqlNode *first = parse_first_item(p);
    if (take(p, ")")) {
        first->is_parenthesised = true;
        return first;
    }
    SqlNode *tuple = node_over(p, AST_TUPLE, NULL, start, first);
    while (take(p, ",") && !sees(p, ")"))
        node_add(p, tuple, parse_aliased(p));
    return node_close(p, tuple, ")");
}

/* variable = "@@" name [ "." name ] */
static SqlNode *parse_variable(Parser *p)
{
    size_t start = p->at++;
    const char *name = sql_canonical(p->arena, parse_name(p));
    return verbatim(p, AST_PARAMETER, text_format(p->arena, "@@%s", name), start);
}

static SqlNode *parse_worded(Parser *p)
{
    size_t start = p->at;
    SqlNode *node = sees_at(p, 1, "(") ? parse_special_call(p) : NULL;
    if (node || (node = parse_keyword_operand(p)))
        return node;
    if (sees(p, "COLUMNS ("))
        return parse_star(p);
    const char *constant = sees_at(p, 1, "(") ? NULL : TAKE_FIRST(p, "NULL", "true", "false");
    return constant ? node_new(p, AST_CONSTANT, constant, start) : parse_named(p);
}

/* operand = number | string | constant | named | star | parameter | variable | subquery
 *         | parenthesised | "[" [ list ] "]" | special syntax */
SqlNode *parse_operand(Parser *p)
{
    if (sees_number(p, 0) || ((sees(p, "-") || sees(p, "+")) && sees_number(p, 1)))
        return parse_number(p);
    if (peek(p, 0).kind == TOKEN_WORD)
        return parse_worded(p);
    if (peek(p, 0).kind == TOKEN_STRING)
        return parse_string(p);
    if (sees_part(p, 0))
        return parse_named(p);
    if (sees(p, "("))
        return sees_subquery(p, 0) ? parse_subquery(p) : parse_parenthesised(p);
    if (take(p, "[")) {
        SqlNode *array = node_new(p, AST_ARRAY, NULL, p->at - 1);
        return node_close(p, sees(p, "]") ? array : node_add_list(p, array, parse_aliased), "]");
    }
    if (sees(p, "*"))
        return parse_star(p);
    if (sees(p, "{"))
        return parse_parameter(p);
    if (sees(p, "@@"))
        return parse_variable(p);
    parser_fail(p, "an expression");
}
