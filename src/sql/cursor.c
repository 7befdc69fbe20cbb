/* The parser's machinery: the tokens, failure, and making nodes. */
#include "base/text.h"
#include "sql/grammar.h"
#include "sql/parser.h"

#include <string.h>

enum { LONGEST_SHOWN_TOKEN = 40 };

void token_fill(Token *token, SqlToken scanned)
{
    const char *text = scanned.span.document->text + scanned.span.start;
    *token = (Token){.kind = scanned.kind, .start = scanned.span.start, .end = scanned.span.end};
    /* The one symbol outside ASCII is the minus sign. */
    if (token->kind == TOKEN_SYMBOL && (text[0] & 0x80))
        token->initial = token->symbol = '-';
    else if (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_WORD)
        token->initial = initial_of(text);
    if (token->kind == TOKEN_SYMBOL && token->end - token->start == 1)
        token->symbol = text[0];
}

static void read_tokens(Parser *p, Arena *scratch, Span text)
{
    enum { USUAL_BYTES_A_TOKEN = 4 };
    LIST(Token) tokens = {.capacity = (text.end - text.start) / USUAL_BYTES_A_TOKEN};
    tokens.items = NEW_ARRAY(scratch, Token, tokens.capacity);
    LIST(uint32_t) open = {0};
    SqlLexer lexer = sql_lexer(text);
    for (uint32_t last_end = text.start;;) {
        SqlToken token = sql_scan_significant(&lexer);
        uint32_t position = (uint32_t)tokens.count;
        PUSH(scratch, tokens, (Token){.kind = TOKEN_END, .start = last_end, .end = last_end});
        if (token.kind == TOKEN_END)
            break;
        token_fill(&tokens.items[position], token);
        last_end = token.span.end;
        char symbol = tokens.items[position].symbol;
        if (symbol == '(' || symbol == '[' || symbol == '{')
            PUSH(scratch, open, position);
        else if ((symbol == ')' || symbol == ']' || symbol == '}') && open.count > 0)
            tokens.items[open.items[--open.count]].partner = position;
    }
    EACH(i, open)
        tokens.items[open.items[i]].partner = (uint32_t)tokens.count - 1;
    p->tokens = tokens.items;
    p->count = tokens.count;
}

/* Returns NULL if the rule fails. */
static SqlNode *run_guarded(Parser *p, Rule *rule)
{
    jmp_buf on_failure, *outer = p->on_failure;
    SqlNode *volatile result = NULL;
    p->on_failure = &on_failure;
    if (setjmp(on_failure) == 0)
        result = rule(p);
    p->on_failure = outer;
    return result;
}

static SqlNode *parse_end(Parser *p)
{
    if (peek(p, 0).kind != TOKEN_END)
        parser_fail(p, "nothing more");
    return NULL;
}

SqlNode *parser_run(Diags *diags, Span text, Rule *rule)
{
    Arena scratch = {0};
    Parser parser = {.arena = diags->arena, .document = text.document, .barrier = SIZE_MAX};
    read_tokens(&parser, &scratch, text);
    SqlNode *tree = run_guarded(&parser, rule);
    if (tree && peek(&parser, 0).kind != TOKEN_END)
        tree = run_guarded(&parser, parse_end);
    if (!tree) {
        parser.at = parser.failure.at;
        Diag *diag = diag_error(diags, CODE_SQL_SYNTAX, peek(&parser, 0).span, "syntax error: %s",
                                parser.failure.message);
        diag->hint = parser.failure.hint;
    }
    arena_free(&scratch);
    return tree;
}

SqlNode *parser_attempt(Parser *p, Rule *rule)
{
    size_t start = p->at, depth = p->depth, barrier = p->barrier;
    if (p->tokens[start].is_ruled_out)
        return NULL;
    SqlNode *result = run_guarded(p, rule);
    if (result)
        return result;
    if (p->failure.is_final)
        longjmp(*p->on_failure, 1);
    p->wasted += p->at - start;
    p->at = start;
    p->depth = depth;
    p->barrier = barrier;
    p->tokens[start].is_ruled_out = true;
    if (p->wasted > 4 * p->count + 1000)
        parser_refuse(p, "too many keywords are used as names", "put such names in backticks");
    return NULL;
}

static const char *describe(Parser *p, SqlToken token)
{
    if (token.kind == TOKEN_END)
        return "the end of the SQL";
    if (token.kind == TOKEN_ERROR)
        return sql_token_problem(p->arena, token);
    if (token.kind == TOKEN_STRING)
        return "a string";
    if (token.span.end - token.span.start > LONGEST_SHOWN_TOKEN)
        return token.kind == TOKEN_NUMBER ? "a number" : "a name";
    return text_format(p->arena, "'%s'", span_text(p->arena, token.span));
}

static const char *hint_at(const Parser *p)
{
    SqlToken token = peek(p, 0);
    if (token.kind == TOKEN_ERROR && (unsigned char)p->document->text[token.span.start] >= 0xC3 &&
        token.span.end - token.span.start <= 4)
        return "a name with characters outside ASCII needs backticks around it";
    if (sees(p, "@"))
        return "a macro call needs its parentheses: @name(...)";
    if (sees(p, "{ {") || sees(p, "{ %"))
        return "templates are not expanded here; use __ref(\"name\") and @macro(...)";
    return NULL;
}

void parser_fail(Parser *p, const char *expected)
{
    if (p->at >= p->failure.at) {
        p->failure.at = p->at;
        p->failure.message =
            text_format(p->arena, "expected %s, found %s", expected, describe(p, peek(p, 0)));
        p->failure.hint = hint_at(p);
    }
    longjmp(*p->on_failure, 1);
}

void parser_refuse(Parser *p, const char *message, const char *hint)
{
    p->failure.at = p->at;
    p->failure.message = message;
    p->failure.hint = hint;
    p->failure.is_final = true;
    longjmp(*p->on_failure, 1);
}

void parser_descend(Parser *p)
{
    if (++p->depth > SQL_MAX_NESTING)
        parser_refuse(p, text_format(p->arena, "nested more than %d deep", SQL_MAX_NESTING),
                      "name the inner parts with WITH, or move them to a model of their own");
}

SqlNode *parser_ascend(Parser *p, SqlNode *result)
{
    p->depth--;
    return result;
}

SqlToken peek(const Parser *p, size_t ahead)
{
    const Token *token = token_ahead(p, ahead);
    return (SqlToken){token->kind, {p->document, token->start, token->end}};
}

/* If the token is the first word of `words`, returns what follows that word; otherwise NULL. */
static const char *match_word(const Parser *p, size_t ahead, const char *words)
{
    const Token *token = token_ahead(p, ahead);
    const char *text = token->symbol ? &token->symbol : p->document->text + token->start;
    size_t length = token->symbol ? 1 : token->end - token->start;
    if (token->initial != initial_of(words))
        return NULL;
    char case_bit = token->kind == TOKEN_WORD ? 0x20 : 0;
    for (size_t i = 0; i < length; i++) {
        if ((text[i] | case_bit) != (words[i] | case_bit))
            return NULL;
    }
    return words[length] == ' ' ? words + length + 1 : words[length] ? NULL : words + length;
}

size_t match_phrase(const Parser *p, size_t ahead, const char *phrase)
{
    size_t count = 0;
    for (; *phrase; count++) {
        phrase = match_word(p, ahead + count, phrase);
        if (!phrase)
            return 0;
    }
    return count;
}

bool sees_one_of(const Parser *p, size_t ahead, const char *choices)
{
    char initial = token_ahead(p, ahead)->initial;
    for (const char *at = choices; initial && *at; at++) {
        if (initial_of(at) == initial && (at == choices || at[-1] == ' ') &&
            match_word(p, ahead, at))
            return true;
    }
    return false;
}

bool sees_name(const Parser *p, size_t ahead)
{
    SqlTokenKind kind = token_ahead(p, ahead)->kind;
    return kind == TOKEN_WORD || kind == TOKEN_QUOTED;
}

void expect(Parser *p, const char *phrase)
{
    if (!take(p, phrase))
        parser_fail(p, text_format(p->arena, "'%s'", phrase));
}

const char *take_first(Parser *p, const char *const *phrases)
{
    while (*phrases && !take(p, *phrases))
        phrases++;
    return *phrases;
}

size_t past_brackets(const Parser *p, size_t ahead)
{
    uint32_t partner = token_ahead(p, ahead)->partner;
    return partner ? partner + 1 - p->at : ahead + 1;
}

const char *expect_name(Parser *p, const char *expected)
{
    const char *name = sees_name(p, 0) ? sql_token_value(p->arena, peek(p, 0), NULL) : "";
    if (!*name)
        parser_fail(p, expected);
    p->at++;
    return name;
}

SqlNode *node_new(Parser *p, SqlKind kind, const char *text, size_t start)
{
    SqlNode *node = NEW(p->arena, SqlNode);
    uint32_t first = p->tokens[start].start;
    node->kind = kind;
    node->text = text;
    node->span = (Span){p->document, first, p->at > start ? p->tokens[p->at - 1].end : first};
    return node;
}

SqlNode *node_over(Parser *p, SqlKind kind, const char *text, size_t start, SqlNode *child)
{
    return node_add(p, node_new(p, kind, text, start), child);
}

SqlNode *node_add(Parser *p, SqlNode *parent, SqlNode *child)
{
    sql_append(parent, child);
    parent->span.end = p->tokens[p->at - 1].end;
    return parent;
}

SqlNode *node_close(Parser *p, SqlNode *node, const char *closer)
{
    expect(p, closer);
    node->span.end = p->tokens[p->at - 1].end;
    return node;
}

SqlNode *node_add_list(Parser *p, SqlNode *parent, Rule *item)
{
    do
        node_add(p, parent, item(p));
    while (take(p, ","));
    return parent;
}

bool node_add_phrase(Parser *p, SqlNode *parent, const char *phrase, Rule *operand)
{
    size_t start = p->at;
    if (!take(p, phrase))
        return false;
    SqlNode *node = node_new(p, AST_PHRASE, phrase, start);
    node_add(p, parent, operand ? node_add(p, node, operand(p)) : node);
    return true;
}
