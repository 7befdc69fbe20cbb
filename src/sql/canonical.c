/* Prints a tree. The walk keeps no stack: each node writes something as it opens, before each of
 * its children and as it closes. */
#include "sql/canonical.h"

#include "base/text.h"
#include "sql/quote.h"

#include <string.h>

static void put_name(Buf *out, const SqlNode *node)
{
    if (node->is_verbatim)
        buf_add(out, node->text);
    else
        sql_quote_name(out, node->text);
}

static void put_string(Buf *out, const SqlNode *node)
{
    buf_byte(out, '\'');
    for (size_t i = 0; i < node->length; i++) {
        unsigned char c = (unsigned char)node->text[i];
        size_t length = utf8_length(node->text + i, node->length - i);
        if (c < ' ' || length == 0) {
            buf_printf(out, "\\x%02X", c);
            continue;
        }
        if (c == '\'' || c == '\\')
            buf_byte(out, '\\');
        buf_bytes(out, node->text + i, length);
        i += length - 1;
    }
    buf_byte(out, '\'');
}

static bool is_prefix_operator(const SqlNode *node)
{
    return node->first == node->last && !text_starts_with(node->text, "IS ");
}

/* `a + b + c` needs no parentheses, and with them a long sum would nest too deeply to be read. */
static bool continues_arithmetic(const SqlNode *node)
{
    const SqlNode *parent = node->parent;
    if (node != parent->first || !node->next || node->first == node->last)
        return false;
    return (strchr("+-", *node->text) && strchr("+-", *parent->text)) ||
           (strchr("*/%", *node->text) && strchr("*/%", *parent->text));
}

/* Whether the node is an operand, next to symbols that could bind more tightly than its own. */
static bool is_operand(const SqlNode *node)
{
    const SqlNode *parent = node->parent;
    return parent->kind == AST_OPERATOR || (parent->kind == AST_ELEMENT && node == parent->first);
}

static bool needs_parentheses(const SqlNode *node)
{
    const SqlNode *parent = node->parent;
    switch (node->kind) {
    case AST_QUERY:
        return node->is_parenthesised;
    case AST_SELECT:
        return parent->first != parent->last;
    case AST_ALIAS:
        return is_operand(node) || parent->kind == AST_CAST || parent->kind == AST_LAMBDA ||
               parent->kind == AST_PHRASE || parent->kind == AST_SETTING || parent->kind == AST_ON;
    case AST_LAMBDA:
        return parent->kind != AST_GROUP && (parent->kind != AST_CALL || node != parent->first);
    case AST_OPERATOR:
        return is_operand(node) && !(parent->kind == AST_OPERATOR && continues_arithmetic(node));
    case AST_STAR:
        return is_operand(node);
    case AST_PARAMETER:
        return is_operand(node) && parent->kind == AST_ELEMENT;
    case AST_NUMBER: /* `-(1)` is a call and `-1` is not; `1.1` is no member */
        return is_operand(node) && (parent->kind == AST_ELEMENT ||
                                    (is_prefix_operator(parent) && *parent->text == '-'));
    case AST_CAST:
        return node->text && is_operand(node) &&
               (parent->kind == AST_ELEMENT || is_prefix_operator(parent));
    case AST_NAME: /* `(t).a` takes a field from a tuple and `t.a` is a name */
        return parent->kind == AST_ELEMENT && *parent->text == '.' && node->next &&
               node->next->kind != AST_NUMBER;
    default:
        return false;
    }
}

/* A word and the bracket after it, for kinds that are nothing more than that around a list. */
static const char *opening_of(const SqlNode *node)
{
    switch (node->kind) {
    case AST_ARRAY:
        return "[";
    case AST_TUPLE:
    case AST_GROUP:
    case AST_PARAMETERS:
    case AST_LAMBDA:
        return "(";
    case AST_DISTINCT:
    case AST_USING:
    case AST_INTERPOLATE:
        return node->first ? " (" : "";
    case AST_TYPE:
        return node->first ? "(" : "";
    case AST_CALL:
        return node->first && node->first->kind == AST_PARAMETERS ? "" : "(";
    default:
        return NULL;
    }
}

static void open_node(Buf *out, const SqlNode *node)
{
    switch (node->kind) {
    case AST_STRING:
        put_string(out, node);
        return;
    case AST_CTE:
    case AST_SETTING:
    case AST_NAME:
    case AST_PART:
    case AST_FIELD:
        put_name(out, node);
        return;
    case AST_CALL:
        if (text_is_identifier(node->text))
            buf_add(out, node->text);
        else
            put_name(out, node);
        break;
    case AST_CAST:
        buf_add(out, node->text ? node->text : "CAST(");
        return;
    case AST_OPERATOR:
        if (is_prefix_operator(node))
            buf_printf(out, "%s ", node->text);
        return;
    case AST_COLUMNS:
    case AST_TABLE:
    case AST_ALIAS:
    case AST_ELEMENT:
        return;
    default:
        buf_add(out, node->text ? node->text : "");
    }
    if (opening_of(node))
        buf_add(out, opening_of(node));
}

static bool is_call_suffix(const SqlNode *node)
{
    return node->kind == AST_OVER || (node->kind == AST_PHRASE && !node->first);
}

static void put_table_alias(Buf *out, const SqlNode *table)
{
    if (table->text) {
        buf_add(out, " AS ");
        put_name(out, table);
    }
}

static void before_operand(Buf *out, const SqlNode *child, const SqlNode *previous)
{
    const SqlNode *node = child->parent;
    const char *word = node->text;
    if (previous && previous != node->first && text_ends_with(word, "BETWEEN"))
        word = "AND";
    else if (previous && previous != node->first && text_ends_with(word, "LIKE"))
        word = "ESCAPE";
    if (previous)
        buf_printf(out, " %s ", word);
}

static void before_argument(Buf *out, const SqlNode *child, const SqlNode *previous)
{
    bool is_first = !previous || previous->kind == AST_PARAMETERS;
    if (previous && is_first)
        buf_byte(out, '(');
    if (is_call_suffix(child))
        buf_add(out, previous && is_call_suffix(previous) ? " " : ") ");
    else if (!is_first)
        buf_add(out, ", ");
}

static void before_clause(Buf *out, const SqlNode *child, const SqlNode *previous)
{
    if (previous)
        buf_byte(out, ' ');
    if (child->kind != AST_WITH && (!previous || previous->kind == AST_WITH))
        buf_add(out, "SELECT ");
}

static void before_child(Buf *out, const SqlNode *child, const SqlNode *previous)
{
    const SqlNode *node = child->parent;
    switch (node->kind) {
    case AST_SELECT:
        before_clause(out, child, previous);
        break;
    case AST_OPERATOR:
        before_operand(out, child, previous);
        break;
    case AST_CALL:
        before_argument(out, child, previous);
        break;
    case AST_NAME:
        buf_add(out, child->is_verbatim && *child->text == '[' ? "" : ".");
        break;
    case AST_ELEMENT:
        buf_add(out, previous ? node->text : "");
        break;
    case AST_CAST:
        buf_add(out, node->text ? "::" : previous ? " AS " : "");
        break;
    case AST_LAMBDA:
        buf_add(out, !child->next ? ") -> " : previous ? ", " : "");
        break;
    case AST_SETTING:
        buf_add(out, " = ");
        break;
    case AST_TABLE:
        if (previous == node->first)
            put_table_alias(out, node);
        buf_add(out, previous ? " " : "");
        break;
    case AST_ALIAS:
        break;
    case AST_QUERY:
    case AST_TOP:
    case AST_FROM:
    case AST_LIMIT:
    case AST_LIMIT_BY:
    case AST_FORMAT:
    case AST_CTE:
    case AST_JOIN:
    case AST_SORT_KEY:
    case AST_STAR:
    case AST_PHRASE:
        buf_add(out, previous || node->text ? " " : "");
        break;
    default:
        buf_add(out, previous ? ", " : node->text && !opening_of(node) ? " " : "");
    }
}

static void close_node(Buf *out, const SqlNode *node)
{
    const char *opening = opening_of(node);
    if (node->kind == AST_ALIAS) {
        buf_add(out, " AS ");
        put_name(out, node);
    } else if (node->kind == AST_TABLE && node->first == node->last) {
        put_table_alias(out, node);
    } else if (node->kind == AST_OPERATOR && node->first == node->last &&
               !is_prefix_operator(node)) {
        buf_printf(out, " %s", node->text);
    } else if (node->kind == AST_CALL) {
        if (node->last && node->last->kind == AST_PARAMETERS)
            buf_byte(out, '(');
        buf_add(out, node->last && is_call_suffix(node->last) ? "" : ")");
    } else if (node->kind == AST_ARRAY || (node->kind == AST_ELEMENT && *node->text == '[')) {
        buf_byte(out, ']');
    } else if (node->kind == AST_TUPLE && node->first && node->first == node->last) {
        buf_add(out, ",)");
    } else if ((node->kind == AST_CAST && !node->text) ||
               (opening && *opening && node->kind != AST_LAMBDA)) {
        buf_byte(out, ')');
    }
}

char *sql_canonical(Arena *arena, const SqlNode *root)
{
    Buf out = {.arena = arena};
    for (const SqlNode *node = root;;) {
        if (node != root && needs_parentheses(node))
            buf_byte(&out, '(');
        open_node(&out, node);
        if (node->first) {
            /* The literal under `::` was written, as text, when the cast opened. */
            node = node->kind == AST_CAST && node->text ? node->last : node->first;
            before_child(&out, node, NULL);
            continue;
        }
        for (;; node = node->parent) {
            close_node(&out, node);
            if (node == root)
                return buf_text(&out);
            if (needs_parentheses(node))
                buf_byte(&out, ')');
            if (node->next)
                break;
        }
        before_child(&out, node->next, node);
        node = node->next;
    }
}
