/* What a table's definition is made of: types, the engine and the TTL. */
#include "base/text.h"
#include "sql/grammar.h"

#include <string.h>

/* field = name { "." name } type. Only JSON paths have dots. */
static SqlNode *parse_field(Parser *p)
{
    size_t start = p->at;
    Buf name = {.arena = p->arena};
    const char *text = expect_name(p, "a name");
    while (take(p, ".")) {
        buf_printf(&name, "%s.%s", name.length ? "" : text, expect_name(p, "a name"));
        text = buf_text(&name);
    }
    return node_over(p, AST_FIELD, text, start, parse_type(p));
}

/* type-argument = type | field | name "=" value | "SKIP" ( name | "REGEXP" string ) | value */
static SqlNode *parse_type_argument(Parser *p, const SqlNode *type)
{
    size_t start = p->at;
    if (text_equal_any_case(type->text, "JSON")) {
        if (take(p, "SKIP REGEXP"))
            return node_over(p, AST_PHRASE, "SKIP REGEXP", start, parse_string(p));
        if (take(p, "SKIP"))
            return node_over(p, AST_PHRASE, "SKIP", start, parse_name(p));
    }
    /* The function of AggregateFunction comes first, or after a version number. */
    bool is_function = text_ends_with(type->text, "AggregateFunction") &&
                       (!type->last || type->last->kind == AST_NUMBER);
    if (is_function || !sees_name(p, 0) || sees_at(p, 1, "="))
        return parse_expression(p);
    bool has_fields = text_equal_any_case(type->text, "Tuple") ||
                      text_equal_any_case(type->text, "Nested") ||
                      text_equal_any_case(type->text, "JSON");
    return has_fields && (sees_name(p, 1) || sees_at(p, 1, ".")) ? parse_field(p) : parse_type(p);
}

static void add_signedness(Parser *p, SqlNode *type)
{
    const char *word = sees(p, "SIGNED") ? "SIGNED" : sees(p, "UNSIGNED") ? "UNSIGNED" : NULL;
    if (word && strcasestr(type->text, "INT")) {
        p->at++;
        type->text = text_format(p->arena, "%s %s", type->text, word);
        type->first = type->last = NULL; /* the width in INT(11) means nothing */
    }
}

/* The name of a type that has several words, or NULL. */
static const char *take_name_of_words(Parser *p)
{
    if (!sees_name(p, 1) || sees_at(p, 1, "AS"))
        return NULL;
    return TAKE_FIRST(p, "DOUBLE PRECISION", "CHAR VARYING", "CHAR LARGE OBJECT",
                      "CHARACTER VARYING", "CHARACTER LARGE OBJECT", "NCHAR VARYING",
                      "NCHAR LARGE OBJECT", "BINARY VARYING", "BINARY LARGE OBJECT",
                      "NATIONAL CHAR VARYING", "NATIONAL CHAR", "NATIONAL CHARACTER VARYING",
                      "NATIONAL CHARACTER LARGE OBJECT", "NATIONAL CHARACTER");
}

/* type = type-name [ "(" [ type-argument { "," type-argument } [ "," ] ] ")" ]
 *        [ "SIGNED" | "UNSIGNED" ] */
SqlNode *parse_type(Parser *p)
{
    parser_descend(p);
    size_t start = p->at;
    const char *name = take_name_of_words(p);
    if (!name) {
        if (sees_one_of(p, 0, "AS FROM") ||
            (peek(p, 0).kind == TOKEN_QUOTED &&
             !text_is_identifier(sql_token_value(p->arena, peek(p, 0), NULL))))
            parser_fail(p, "a type");
        name = expect_name(p, "a type");
    }
    SqlNode *type = node_new(p, AST_TYPE, name, start);
    if (take(p, "(")) {
        while (!sees(p, ")")) {
            node_add(p, type, parse_type_argument(p, type));
            if (!take(p, ","))
                break;
        }
        expect(p, ")");
    }
    add_signedness(p, type);
    type->span.end = p->tokens[p->at - 1].end;
    return parser_ascend(p, type);
}

/* engine = name [ "(" arguments ")" ] */
SqlNode *parse_engine(Parser *p)
{
    size_t start = p->at;
    SqlNode *engine = node_new(p, AST_CALL, expect_name(p, "the name of an engine"), start);
    if (take(p, "("))
        parse_arguments(p, engine);
    return engine;
}

static SqlNode *parse_expressions(Parser *p)
{
    return node_add_list(p, node_new(p, AST_LIST, NULL, p->at), parse_expression);
}

/* assignments = name "=" expression { "," name "=" expression }. Another comma starts a rule. */
static SqlNode *parse_assignments(Parser *p)
{
    SqlNode *list = node_new(p, AST_LIST, NULL, p->at);
    do {
        size_t start = p->at;
        SqlNode *assignment = node_over(p, AST_PHRASE, NULL, start, parse_name(p));
        if (!node_add_phrase(p, assignment, "=", parse_expression))
            parser_fail(p, "'='");
        node_add(p, list, assignment);
    } while (sees_name(p, 1) && sees_at(p, 2, "=") && take(p, ","));
    return list;
}

/* codecs = "(" codec { "," codec } ")", where a codec is written as an engine is */
static SqlNode *parse_codecs(Parser *p)
{
    SqlNode *codecs = node_new(p, AST_GROUP, NULL, p->at);
    expect(p, "(");
    return node_close(p, node_add_list(p, codecs, parse_engine), ")");
}

/* ttl-rule = expression [ "DELETE" | "TO" ( "DISK" | "VOLUME" ) [ "IF EXISTS" ] string
 *            | "RECOMPRESS CODEC" codecs ] [ "WHERE" e ] [ "GROUP BY" list [ "SET" assignments ] ]
 */
static SqlNode *parse_ttl_rule(Parser *p)
{
    static const char *const moves[] = {"TO DISK IF EXISTS", "TO DISK", "TO VOLUME IF EXISTS",
                                        "TO VOLUME"};
    size_t start = p->at;
    SqlNode *rule = node_over(p, AST_PHRASE, NULL, start, parse_expression(p));
    bool has_action =
        take(p, "DELETE") || node_add_phrase(p, rule, "RECOMPRESS CODEC", parse_codecs);
    for (size_t i = 0; i < COUNT(moves) && !has_action; i++)
        has_action = node_add_phrase(p, rule, moves[i], parse_string);
    node_add_phrase(p, rule, "WHERE", parse_expression);
    if (node_add_phrase(p, rule, "GROUP BY", parse_expressions))
        node_add_phrase(p, rule, "SET", parse_assignments);
    return rule;
}

/* ttl = ttl-rule { "," ttl-rule } */
SqlNode *parse_ttl(Parser *p)
{
    return node_add_list(p, node_new(p, AST_TTL, NULL, p->at), parse_ttl_rule);
}

/* codec-list = codec { "," codec } | "CODEC" codecs */
SqlNode *parse_codec_list(Parser *p)
{
    if (take(p, "CODEC"))
        return parse_codecs(p);
    return node_add_list(p, node_new(p, AST_GROUP, NULL, p->at), parse_engine);
}

/* index = expression "TYPE" engine [ "GRANULARITY" expression ] */
SqlNode *parse_index(Parser *p)
{
    size_t start = p->at;
    SqlNode *index = node_over(p, AST_PHRASE, NULL, start, parse_expression(p));
    if (!node_add_phrase(p, index, "TYPE", parse_engine))
        parser_fail(p, "TYPE and the kind of index, such as minmax");
    node_add_phrase(p, index, "GRANULARITY", parse_expression);
    return index;
}
