/* Operators, by precedence climbing, and aliases. */
#include "base/text.h"
#include "sql/grammar.h"

#include <math.h>
#include <string.h>

typedef enum {
    BINDS_ANYTHING,
    BINDS_CONDITIONAL,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_IS,
    BINDS_BETWEEN,
    BINDS_COMPARISON,
    BINDS_CONCAT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_NEGATE,
    BINDS_SUFFIX,
} Precedence;

typedef struct Operator Operator;

/* Reads what follows the operator, which has been taken. `left` began at the token `start`. */
typedef SqlNode *Continuation(Parser *p, const Operator *op, SqlNode *left, size_t start);

struct Operator {
    const char *phrase;
    Precedence binding;
    Continuation *read;
    const char *text; /* of the node, where that is not the phrase */
};

static SqlNode *parse_above(Parser *p, Precedence floor);

static SqlNode *operation(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    return node_over(p, AST_OPERATOR, op->text ? op->text : op->phrase, start, left);
}

static SqlNode *read_postfix(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    return operation(p, op, left, start);
}

static SqlNode *read_binary(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *node = operation(p, op, left, start);
    return node_add(p, node, parse_above(p, op->binding));
}

/* `a AND b AND c` is one node with three operands, as it is to ClickHouse. */
static SqlNode *read_chain(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *node = read_binary(p, op, left, start);
    while (take(p, op->phrase))
        node_add(p, node, parse_above(p, op->binding));
    return node;
}

/* comparison = e op ( e | ( "ANY" | "SOME" | "ALL" ) subquery ) */
static SqlNode *read_comparison(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    if (!sees_one_of(p, 0, "ANY SOME ALL") || !sees_subquery(p, 1))
        return read_binary(p, op, left, start);
    SqlNode *node = operation(p, op, left, start);
    node->text = text_format(p->arena, "%s %s", node->text, sees(p, "ALL") ? "ALL" : "ANY");
    p->at++;
    return node_add(p, node, parse_subquery(p));
}

/* like = e "LIKE" e [ "ESCAPE" string ] */
static SqlNode *read_like(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *node = read_binary(p, op, left, start);
    if (peek(p, 1).kind == TOKEN_STRING && take(p, "ESCAPE"))
        node_add(p, node, parse_string(p));
    return node;
}

/* between = e "BETWEEN" e "AND" e */
static SqlNode *read_between(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *node = operation(p, op, left, start);
    node_add(p, node, parse_above(p, BINDS_AND));
    expect(p, "AND");
    return node_add(p, node, parse_above(p, BINDS_BETWEEN));
}

/* conditional = e "?" e ":" e */
static SqlNode *read_conditional(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *call = node_over(p, AST_CALL, "if", start, left);
    node_add(p, call, parse_above(p, op->binding));
    expect(p, ":");
    return node_add(p, call, parse_above(p, op->binding));
}

/* at-time-zone = e ( "AT TIME ZONE" e | "AT LOCAL" ) */
static SqlNode *read_time_zone(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *call = node_over(p, AST_CALL, "toTimeZone", start, left);
    return node_add(p, call,
                    op->text ? node_new(p, AST_CALL, op->text, p->at - 1)
                             : parse_above(p, op->binding));
}

/* index = e "[" aliased "]" */
static SqlNode *read_index(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *element = node_over(p, AST_ELEMENT, op->phrase, start, left);
    return node_close(p, node_add(p, element, parse_aliased(p)), "]");
}

/* member = e "." ( name | star | operand ) */
static SqlNode *read_member(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    SqlNode *element = node_over(p, AST_ELEMENT, op->phrase, start, left);
    if (sees(p, "*") || sees(p, "COLUMNS ("))
        return node_add(p, element, parse_star(p));
    return node_add(p, element, sees_name(p, 0) ? parse_part(p) : parse_operand(p));
}

/* Whether the tokens [start, end) are a number, or brackets around nothing but numbers and strings.
 * ClickHouse casts the text of such a literal and not its value, so `0.1::Decimal(9, 1)` is exact.
 */
static bool is_plain_literal(const Parser *p, size_t start, size_t end)
{
    char last = ',';
    for (size_t i = start; i < end; i++) {
        SqlTokenKind kind = p->tokens[i].kind;
        char c = p->document->text[p->tokens[i].start];
        if (kind == TOKEN_NUMBER || (kind == TOKEN_STRING && i > start))
            c = '0';
        else if (kind != TOKEN_SYMBOL || !strchr("([,-])", c))
            return false;
        bool wants_value = strchr("([,", last);
        if ((strchr("([-", c) && !wants_value) || (strchr("])", c) && last == ','))
            return false;
        last = c;
    }
    return true;
}

/* cast = e "::" type */
static SqlNode *read_cast(Parser *p, const Operator *op, SqlNode *left, size_t start)
{
    (void)op;
    SqlNode *cast = node_over(p, AST_CAST, NULL, start, left);
    if (left->kind != AST_CAST && is_plain_literal(p, start, p->at - 1)) {
        Span literal = {p->document, cast->span.start, p->tokens[p->at - 2].end};
        cast->text = span_text(p->arena, literal);
    }
    return node_add(p, cast, parse_type(p));
}

static const Operator operators[] = {
    {"::", BINDS_SUFFIX, read_cast, NULL},
    {".", BINDS_SUFFIX, read_member, NULL},
    {"[", BINDS_SUFFIX, read_index, NULL},
    {"AT TIME ZONE", BINDS_NEGATE, read_time_zone, NULL},
    {"AT LOCAL", BINDS_NEGATE, read_time_zone, "timeZone"},
    {"*", BINDS_PRODUCT, read_binary, NULL},
    {"/", BINDS_PRODUCT, read_binary, NULL},
    {"%", BINDS_PRODUCT, read_binary, NULL},
    {"MOD", BINDS_PRODUCT, read_binary, "%"},
    {"DIV", BINDS_PRODUCT, read_binary, NULL},
    {"+", BINDS_SUM, read_binary, NULL},
    {"-", BINDS_SUM, read_binary, NULL},
    {"||", BINDS_CONCAT, read_chain, NULL},
    {"=", BINDS_COMPARISON, read_comparison, NULL},
    {"==", BINDS_COMPARISON, read_comparison, "="},
    {"!=", BINDS_COMPARISON, read_comparison, NULL},
    {"<>", BINDS_COMPARISON, read_comparison, "!="},
    {"<", BINDS_COMPARISON, read_comparison, NULL},
    {"<=", BINDS_COMPARISON, read_comparison, NULL},
    {">", BINDS_COMPARISON, read_comparison, NULL},
    {">=", BINDS_COMPARISON, read_comparison, NULL},
    {"<=>", BINDS_COMPARISON, read_binary, NULL},
    {"LIKE", BINDS_COMPARISON, read_like, NULL},
    {"ILIKE", BINDS_COMPARISON, read_like, NULL},
    {"NOT LIKE", BINDS_COMPARISON, read_like, NULL},
    {"NOT ILIKE", BINDS_COMPARISON, read_like, NULL},
    {"REGEXP", BINDS_COMPARISON, read_binary, NULL},
    {"IN", BINDS_COMPARISON, read_binary, NULL},
    {"NOT IN", BINDS_COMPARISON, read_binary, NULL},
    {"GLOBAL IN", BINDS_COMPARISON, read_binary, NULL},
    {"GLOBAL NOT IN", BINDS_COMPARISON, read_binary, NULL},
    {"BETWEEN", BINDS_BETWEEN, read_between, NULL},
    {"NOT BETWEEN", BINDS_BETWEEN, read_between, NULL},
    {"IS NULL", BINDS_IS, read_postfix, NULL},
    {"IS NOT NULL", BINDS_IS, read_postfix, NULL},
    {"IS UNKNOWN", BINDS_IS, read_postfix, "IS NULL"},
    {"IS NOT UNKNOWN", BINDS_IS, read_postfix, "IS NOT NULL"},
    {"IS TRUE", BINDS_IS, read_postfix, NULL},
    {"IS NOT TRUE", BINDS_IS, read_postfix, NULL},
    {"IS FALSE", BINDS_IS, read_postfix, NULL},
    {"IS NOT FALSE", BINDS_IS, read_postfix, NULL},
    {"IS DISTINCT FROM", BINDS_IS, read_binary, NULL},
    {"IS NOT DISTINCT FROM", BINDS_IS, read_binary, "<=>"},
    {"AND", BINDS_AND, read_chain, NULL},
    {"OR", BINDS_OR, read_chain, NULL},
    {"?", BINDS_CONDITIONAL, read_conditional, NULL},
};

static const Operator *take_operator(Parser *p, Precedence floor)
{
    if (p->at == p->barrier || sees(p, ",") || sees(p, ")") || sees(p, "AS"))
        return NULL;
    for (const Operator *op = operators; op < operators + COUNT(operators); op++) {
        if (op->binding > floor && take(p, op->phrase))
            return op;
    }
    return NULL;
}

/* prefixed = ( "NOT" | "-" | "+" ) e | operand. A sign before a number is part of the number. */
static SqlNode *parse_prefixed(Parser *p)
{
    size_t start = p->at;

    if (take(p, "NOT"))
        return node_over(p, AST_OPERATOR, "NOT", start, parse_above(p, BINDS_NOT));
    bool has_sign = sees(p, "-") || sees(p, "+");
    if (!has_sign || peek(p, 1).kind == TOKEN_NUMBER || sees_one_of(p, 1, "inf infinity nan"))
        return parse_operand(p);
    if (take(p, "+"))
        return parse_above(p, BINDS_NEGATE);
    expect(p, "-");
    return node_over(p, AST_OPERATOR, "-", start, parse_above(p, BINDS_NEGATE));
}

/* An expression whose operators all bind more tightly than `floor`. */
static SqlNode *parse_above(Parser *p, Precedence floor)
{
    parser_descend(p);
    size_t start = p->at;
    SqlNode *left = parse_prefixed(p);
    for (const Operator *op; (op = take_operator(p, floor));)
        left = op->read(p, op, left, start);
    return parser_ascend(p, left);
}

/* lambda = ( name { "," name } | "(" [ name { "," name } ] ")" ) "->" expression */
SqlNode *parse_lambda(Parser *p)
{
    parser_descend(p);
    SqlNode *lambda = node_new(p, AST_LAMBDA, NULL, p->at);
    size_t parentheses = 0;
    while (take(p, "("))
        parentheses++;
    while (sees_name(p, 0)) {
        node_add(p, lambda, parse_part(p));
        if (!take(p, ","))
            break;
    }
    while (parentheses-- > 0)
        expect(p, ")");
    expect(p, "->");
    return parser_ascend(p, node_add(p, lambda, parse_expression(p)));
}

/* expression = lambda | prefixed { operator ... } */
SqlNode *parse_expression(Parser *p)
{
    bool is_lambda = sees_at(p, past_brackets(p, 0), "->") && (sees_name(p, 0) || sees(p, "("));
    return is_lambda ? parse_lambda(p) : parse_above(p, BINDS_ANYTHING);
}

bool sees_bare_alias(const Parser *p)
{
    return sees_name(p, 0) &&
           !sees_one_of(p, 0,
                        "FROM WHERE ON USING JOIN LEFT RIGHT INNER FULL CROSS PASTE NATURAL ARRAY "
                        "GLOBAL ALL ANY ASOF SEMI ANTI ONLY FINAL SAMPLE STREAM PREWHERE GROUP "
                        "WITH HAVING WINDOW QUALIFY ORDER LIMIT OFFSET SETTINGS UNION EXCEPT "
                        "INTERSECT INTO FORMAT SELECT ELSE AND NOT BETWEEN LIKE ILIKE PARALLEL") &&
           !sees(p, "LOCAL JOIN");
}

SqlNode *parse_alias_of(Parser *p, SqlNode *expression, size_t start)
{
    SqlNode *alias = parse_part(p);
    alias->kind = AST_ALIAS;
    alias->span.start = p->tokens[start].start;
    /* In `(x AS a) AS b` the outer alias replaces the inner. */
    return node_add(p, alias, expression->kind == AST_ALIAS ? expression->first : expression);
}

/* aliased = expression [ "AS" name ] */
SqlNode *parse_aliased(Parser *p)
{
    size_t start = p->at;
    SqlNode *expression = parse_expression(p);
    return take(p, "AS") ? parse_alias_of(p, expression, start) : expression;
}

/* select-item = expression [ [ "AS" ] name ] */
SqlNode *parse_select_item(Parser *p)
{
    size_t start = p->at;
    SqlNode *expression = parse_expression(p);
    return take(p, "AS") || sees_bare_alias(p) ? parse_alias_of(p, expression, start) : expression;
}

/* list = aliased { "," aliased } */
SqlNode *parse_list(Parser *p)
{
    return node_add_list(p, node_new(p, AST_LIST, NULL, p->at), parse_aliased);
}
