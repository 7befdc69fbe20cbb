#include "import/layout.h"

#include "base/text.h"
#include "sql/lexer.h"
#include "sql/parser.h"

#include <string.h>

enum { WIDTH = 96, SHORT_SUBQUERY = 60, DEEPEST = 24, DEEPEST_NODE = 100 };

/* What happens at the token that starts at each byte. */
typedef struct {
    Span text;
    uint8_t *breaks; /* a new line begins, with one less than this indent */
    bool *dropped;
} Layout;

static void lay_out(Layout *layout, const SqlNode *node, size_t indent);

/* The start of the first such token from `at` on, or the end of the text. */
static uint32_t find_token(const Layout *layout, uint32_t at, const char *word)
{
    SqlLexer lexer = sql_lexer((Span){layout->text.document, at, layout->text.end});
    SqlToken token;
    do
        token = sql_scan_significant(&lexer);
    while (token.kind != TOKEN_END && word && !sql_token_is(token, word));
    return token.kind == TOKEN_END ? layout->text.end : token.span.start;
}

static void break_at(Layout *layout, uint32_t at, size_t indent)
{
    layout->breaks[at] = (uint8_t)(indent + 1);
}

static void break_after(Layout *layout, uint32_t from, const char *word, size_t indent)
{
    uint32_t at = find_token(layout, from, word);
    if (at < layout->text.end)
        break_at(layout, find_token(layout, at + (uint32_t)strlen(word), NULL), indent);
}

/* A node's span leaves out the parentheses around it. */
static uint32_t outer_start(const Layout *layout, const SqlNode *node)
{
    uint32_t at = node->span.start;
    while (at > 0 && layout->text.document->text[at - 1] == '(')
        at--;
    return at;
}

static bool is_long(const SqlNode *node, size_t indent)
{
    return indent * 2 + node->span.end - node->span.start > WIDTH;
}

static bool joins_conditions(const SqlNode *node)
{
    return node->kind == AST_OPERATOR &&
           (text_equal(node->text, "AND") || text_equal(node->text, "OR"));
}

static void lay_out_children(Layout *layout, const SqlNode *node, size_t indent)
{
    SQL_CHILDREN(child, node)
        lay_out(layout, child, indent);
}

static void lay_out_list(Layout *layout, const SqlNode *list, size_t indent)
{
    bool is_broken = list->first != list->last || is_long(list, indent + 4);
    if (list->first && is_broken)
        break_at(layout, outer_start(layout, list->first), indent + 1);
    SQL_CHILDREN(item, list) {
        if (item->next)
            break_after(layout, item->span.end, ",", indent + 1);
        lay_out(layout, item, indent + is_broken);
    }
}

static void lay_out_select(Layout *layout, const SqlNode *select, size_t indent)
{
    SQL_CHILDREN(clause, select) {
        if (clause->kind == AST_WITH)
            break_at(layout, find_token(layout, clause->span.end, "SELECT"), indent);
        else if (clause->kind >= AST_FROM && clause->kind != AST_TOTALS &&
                 clause->kind != AST_INTERPOLATE)
            break_at(layout, clause->span.start, indent);
        bool is_long_list = clause->kind == AST_GROUP_BY && text_equal(clause->text, "GROUP BY") &&
                            is_long(clause, indent);
        if (clause->kind == AST_WITH || clause->kind == AST_COLUMNS || is_long_list)
            lay_out_list(layout, clause, indent);
        else
            lay_out_children(layout, clause, indent);
    }
}

static void lay_out_query(Layout *layout, const SqlNode *query, size_t indent)
{
    const SqlNode *user = query->parent;
    bool is_table = user && (user->kind == AST_TABLE || user->kind == AST_CTE);
    if (user && !is_table && query->span.end - query->span.start <= SHORT_SUBQUERY)
        return;
    if (user) {
        break_at(layout, query->span.start, indent + 1);
        break_at(layout, find_token(layout, query->span.end, NULL), indent);
    }
    indent += user != NULL;
    SQL_CHILDREN(branch, query) {
        if (branch != query->first)
            break_at(layout, outer_start(layout, branch), indent);
        lay_out(layout, branch, indent);
    }
}

static void drop_parentheses(Layout *layout, const SqlNode *node)
{
    const char *text = layout->text.document->text;
    if (node->is_parenthesised && node->span.start > 1 && text[node->span.start - 1] == '(' &&
        text[node->span.end] == ')' && !text_is_name_byte(text[node->span.start - 2]) &&
        !text_is_name_byte(text[node->span.end + 1]))
        layout->dropped[node->span.start - 1] = layout->dropped[node->span.end] = true;
}

static void lay_out_condition(Layout *layout, const SqlNode *node, size_t indent)
{
    bool is_broken = is_long(node, indent + 3);
    SQL_CHILDREN(operand, node) {
        if (operand->kind == AST_OPERATOR && !joins_conditions(operand))
            drop_parentheses(layout, operand);
        if (is_broken && operand->next)
            break_at(layout, find_token(layout, operand->span.end, node->text), indent + 1);
        lay_out(layout, operand, indent + is_broken);
    }
}

/* CASE, INTERVAL and their like are calls too, but are not written as such. */
static bool is_written_as_call(const Layout *layout, const SqlNode *node)
{
    const char *text = layout->text.document->text + node->span.start;
    return node->kind == AST_CALL && text_starts_with(text, node->text) &&
           text[strlen(node->text)] == '(' && !sql_child(node, AST_PARAMETERS) &&
           !sql_child(node, AST_OVER) && !sql_child(node, AST_PHRASE);
}

static void lay_out_arguments(Layout *layout, const SqlNode *call, size_t indent)
{
    bool has_pairs = text_equal(call->text, "multiIf") || text_equal(call->text, "map");
    size_t place = 0;
    break_after(layout, call->span.start, "(", indent + 1);
    SQL_CHILDREN(argument, call) {
        if (argument->next && !(has_pairs && place++ % 2 == 0))
            break_after(layout, argument->span.end, ",", indent + 1);
        lay_out(layout, argument, indent + 1);
    }
    break_at(layout, call->span.end - 1, indent);
}

static size_t depth_of(const SqlNode *node)
{
    size_t depth = 0;
    for (; node && depth <= DEEPEST_NODE; node = node->parent)
        depth++;
    return depth;
}

static void lay_out(Layout *layout, const SqlNode *node, size_t indent)
{
    if (indent > DEEPEST || depth_of(node) > DEEPEST_NODE || node->kind == AST_TYPE)
        return;
    if (node->kind == AST_JOIN || node->kind == AST_ARRAY_JOIN)
        break_at(layout, node->span.start, indent);
    if (node->kind == AST_ON && is_long(node->parent, indent) &&
        node->parent->first->first->kind != AST_QUERY)
        break_at(layout, node->span.start, indent + 1);
    if (node->kind == AST_QUERY)
        lay_out_query(layout, node, indent);
    else if (node->kind == AST_SELECT)
        lay_out_select(layout, node, indent);
    else if (joins_conditions(node))
        lay_out_condition(layout, node, indent);
    else if (is_written_as_call(layout, node) && node->first != node->last &&
             is_long(node, indent + 8))
        lay_out_arguments(layout, node, indent);
    else
        lay_out_children(layout, node, indent);
}

const char *layout_query(Arena *arena, const char *sql)
{
    Span text = span_of_text(arena, sql);
    const SqlNode *tree = sql_parse_statement(&(Diags){.arena = arena}, text);
    if (!tree)
        return sql;
    Layout layout = {text, NEW_ARRAY(arena, uint8_t, text.end + 1),
                     NEW_ARRAY(arena, bool, text.end + 1)};
    lay_out(&layout, tree, 0);

    Buf out = {.arena = arena};
    SqlLexer lexer = sql_lexer(text);
    uint32_t end = 0;
    for (SqlToken token; (token = sql_scan_significant(&lexer)).kind != TOKEN_END;
         end = token.span.end) {
        uint32_t at = token.span.start;
        bool starts_line = out.length > 0 && layout.breaks[at] && !sql_token_is(token, ",");
        if (starts_line) {
            buf_byte(&out, '\n');
            buf_repeat(&out, "  ", layout.breaks[at] - 1U);
        } else if (out.length > 0 && at > end) {
            buf_byte(&out, ' ');
        }
        if (!layout.dropped[at])
            buf_bytes(&out, sql + at, token.span.end - at);
    }
    return buf_text(&out);
}
