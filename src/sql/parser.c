#include "sql/parser.h"

#include "base/text.h"
#include "sql/grammar.h"

SqlNode *sql_parse_statement(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_statement);
}

SqlNode *sql_parse_expression(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_expression);
}

/* table-sort-key = expression [ "ASC" | "DESC" ] */
static SqlNode *parse_table_sort_key(Parser *p)
{
    SqlNode *key = node_over(p, AST_SORT_KEY, NULL, 0, parse_expression(p));
    if (!take(p, "ASC"))
        node_add_phrase(p, key, "DESC", NULL);
    return key;
}

SqlNode *sql_parse_sort_key(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_table_sort_key);
}

/* How many tokens open a pair of brackets around all of a key, inside `depth` such pairs. */
static size_t wrapper_length(Parser *p, size_t depth)
{
    size_t opener = sees(p, "tuple (") ? 1 : 0;
    bool is_wrapper = sees_at(p, opener, "(") && !sees_subquery(p, opener) &&
                      peek(p, past_brackets(p, opener) + depth).kind == TOKEN_END;
    return is_wrapper ? opener + 1 : 0;
}

static SqlNode *parse_table_key(Parser *p)
{
    SqlNode *key = node_new(p, AST_LIST, NULL, 0);
    size_t depth = 0;
    for (size_t length; (length = wrapper_length(p, depth)) > 0; depth++)
        p->at += length;
    while (!sees(p, ")") && peek(p, 0).kind != TOKEN_END) {
        node_add(p, key, parse_sort_key(p));
        if (!take(p, ","))
            break;
    }
    for (; depth > 0; depth--)
        node_close(p, key, ")");
    return key;
}

SqlNode *sql_parse_key(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_table_key);
}

SqlNode *sql_parse_type(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_type);
}

SqlNode *sql_parse_ttl(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_ttl);
}

SqlNode *sql_parse_engine(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_engine);
}

SqlNode *sql_parse_codecs(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_codec_list);
}

SqlNode *sql_parse_index(Diags *diags, Span text)
{
    return parser_run(diags, text, parse_index);
}

const SqlNode *sql_cast_type(Diags *diags, const SqlNode *node)
{
    if (node->kind == AST_CAST)
        return node->last;
    if (node->kind != AST_CALL || !text_equal(node->text, "CAST") || sql_child_count(node) != 2 ||
        node->last->kind != AST_STRING)
        return NULL;
    Splice type = {.text.arena = diags->arena};
    splice_replace(&type, node->last->span, node->last->text);
    return sql_parse_type(diags, span_whole(splice_finish(&type)));
}

SqlNode *sql_try_parse(Arena *arena, SqlNode *(*parse)(Diags *, Span), const char *text)
{
    return parse(&(Diags){.arena = arena}, span_of_text(arena, text));
}
