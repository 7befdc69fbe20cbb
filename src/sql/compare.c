/* Comparing what we wrote with what the server says that it has. The server stores a definition
 * as its parser understood it, so both sides are brought to one spelling first. */
#include "base/text.h"
#include "sql/canonical.h"
#include "sql/function_names.h"
#include "sql/functions.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/types.h"

#include <string.h>

static void make_string(SqlNode *node, const char *value)
{
    node->kind = AST_STRING;
    node->text = value;
    node->length = (uint32_t)strlen(value);
    node->first = node->last = NULL;
}

static bool is_call_of_two(const SqlNode *node, const char *name)
{
    return node->kind == AST_CALL && text_equal_any_case(node->text, name) &&
           sql_child_count(node) == 2;
}

/* The server writes BETWEEN as two comparisons. Going back, unlike expanding, copies nothing. */
static void restore_between(Arena *arena, SqlNode *node)
{
    bool is_inside = is_call_of_two(node, "and");
    if (!is_inside && !is_call_of_two(node, "or"))
        return;
    SqlNode *low = node->first, *high = node->last;
    if (!low || !high || !is_call_of_two(low, is_inside ? "greaterorequals" : "less") ||
        !is_call_of_two(high, is_inside ? "lessorequals" : "greater") ||
        !text_equal(sql_canonical(arena, low->first), sql_canonical(arena, high->first)))
        return;
    node->text = is_inside ? "between" : "notBetween";
    node->first = node->last = NULL;
    sql_append(node, low->first);
    sql_append(node, low->last);
    sql_append(node, high->last);
}

/* `[1, 2]::Array(UInt8)` hands the literal's text to the type's own reader, which skips spaces. */
static void respell_container(Arena *arena, SqlNode *literal, const char *type)
{
    bool is_container = text_starts_with(type, "array(") || text_starts_with(type, "tuple(");
    if (!is_container || literal->kind != AST_STRING || strlen(literal->text) != literal->length)
        return;
    Strings tokens = {0};
    SqlLexer lexer = sql_lexer(span_of_text(arena, literal->text));
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;)
        PUSH(arena, tokens, span_text(arena, token.span));
    make_string(literal, strings_join(arena, &tokens, " "));
}

/* Respells one node, whose children have been respelt. */
static void respell(Diags *diags, SqlNode *node)
{
    Arena *arena = diags->arena;
    const SqlNode *type = sql_cast_type(diags, node);
    if (type && node->last)
        make_string(node->last, sql_type_normal(arena, type));
    if (node->kind == AST_CAST && node->text && node->first)
        make_string(node->first, node->text);
    if (type && node->first && node->last)
        respell_container(arena, node->first, node->last->text);
    if (node->kind == AST_ELEMENT && node->last && node->last->kind == AST_PART)
        make_string(node->last, node->last->text);
    if (node->kind == AST_NUMBER)
        node->text = sql_number_normal(arena, node->text);
    const char *function = sql_called_function(arena, node);
    if (function) {
        node->kind = AST_CALL;
        node->text = sql_function_name(function);
        restore_between(arena, node);
    }
}

/* Children first, and types are left to their casts. */
static void respell_tree(Diags *diags, SqlNode *root)
{
    for (SqlNode *node = root;; node = node->next) {
        while (node->first && node->kind != AST_TYPE)
            node = node->first;
        for (;; node = node->parent) {
            respell(diags, node);
            if (node == root)
                return;
            if (node->next)
                break;
        }
    }
}

SqlNode *sql_parse_respelt(Diags *diags, Span text)
{
    SqlNode *tree = sql_parse_statement(diags, text);
    if (tree)
        respell_tree(diags, tree);
    return tree;
}

typedef SqlNode *Parse(Diags *diags, Span text);

static const char *normal_form(Arena *arena, Parse *parse, const char *text)
{
    Diags diags = {.arena = arena};
    SqlNode *tree = parse(&diags, span_of_text(arena, text));
    if (!tree)
        return NULL;
    if (tree->kind == AST_TYPE)
        return sql_type_normal(arena, tree);
    respell_tree(&diags, tree);
    return sql_canonical(arena, tree);
}

static bool are_equal(Parse *parse, const char *a, const char *b)
{
    a = a ? a : "";
    b = b ? b : "";
    if (text_equal(a, b))
        return true;
    Arena arena = {0};
    const char *normal = normal_form(&arena, parse, a);
    bool is_equal = normal && text_equal(normal, normal_form(&arena, parse, b));
    arena_free(&arena);
    return is_equal;
}

bool sql_types_equal(const char *a, const char *b)
{
    return are_equal(sql_parse_type, a, b);
}

bool sql_keys_equal(const char *a, const char *b)
{
    return are_equal(sql_parse_key, a, b);
}

bool sql_ttls_equal(const char *a, const char *b)
{
    return are_equal(sql_parse_ttl, a, b);
}

bool sql_engines_equal(const char *a, const char *b)
{
    return are_equal(sql_parse_engine, a, b);
}

bool sql_statements_equal(const char *a, const char *b)
{
    return are_equal(sql_parse_statement, a, b);
}

bool sql_expressions_equal(const char *a, const char *b)
{
    return are_equal(sql_parse_expression, a, b);
}

static void keep_only_first(SqlNode *node)
{
    node->last = node->first;
    if (node->first)
        node->first->next = NULL;
}

/* The width that the server adds to these follows from the column's type. */
static SqlNode *parse_plain_codecs(Diags *diags, Span text)
{
    static const struct {
        const char *codec, *level;
    } defaults[] = {{"ZSTD", "1"},   {"LZ4HC", "0"},        {"FPC", "12"},
                    {"Delta", NULL}, {"DoubleDelta", NULL}, {"Gorilla", NULL}};
    SqlNode *codecs = sql_parse_codecs(diags, text);
    for (SqlNode *codec = codecs ? codecs->first : NULL; codec; codec = codec->next) {
        if (text_equal(codec->text, "FPC"))
            keep_only_first(codec);
        for (size_t i = 0; codec->first && i < COUNT(defaults); i++) {
            const char *level = defaults[i].level;
            if (text_equal(codec->text, defaults[i].codec) &&
                (!level || (!codec->first->next && text_equal(codec->first->text, level))))
                codec->first = codec->last = NULL;
        }
    }
    return codecs;
}

bool sql_codecs_equal(const char *a, const char *b)
{
    return are_equal(parse_plain_codecs, a, b);
}

/* A text index gets one granularity, whichever was asked for. */
static SqlNode *parse_plain_index(Diags *diags, Span text)
{
    SqlNode *index = sql_parse_index(diags, text), *type = index ? index->first->next : NULL;
    const char *granularity = type && type->next ? type->next->first->text : NULL;
    if (type && (text_equal(granularity, "1") || text_equal(granularity, "100000000") ||
                 text_equal(type->first->text, "text"))) {
        type->next = NULL;
        index->last = type;
    }
    return index;
}

bool sql_indexes_equal(const char *a, const char *b)
{
    return are_equal(parse_plain_index, a, b);
}

/* The server writes `ORDER BY (a, b)` as `ORDER BY a, b`. */
static SqlNode *parse_plain_projection(Diags *diags, Span text)
{
    SqlNode *query = sql_parse_statement(diags, text);
    SqlNode *order = query ? (SqlNode *)sql_child(sql_first_select(query), AST_ORDER_BY) : NULL;
    if (order && order->first) {
        SqlNode *key = sql_parse_key(diags, span_cover(order->first->span, order->last->span));
        order->first = order->last = NULL;
        if (key)
            sql_append(order, key);
    }
    return query;
}

bool sql_projections_equal(const char *a, const char *b)
{
    return are_equal(parse_plain_projection, a, b);
}
