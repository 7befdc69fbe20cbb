/* grammar.h: what the parser's files share. Private to this folder.
 *
 * A function named parse_x reads the rule x at the cursor and returns its node. On a mistake it
 * does not return: parser_fail jumps to the entry point, and the arena makes unwinding needless.
 * Rules choose by looking ahead; the few that cannot use parser_attempt. */
#pragma once

#include "base/diag.h"
#include "sql/lexer.h"
#include "sql/tree.h"

#include <setjmp.h>

typedef struct {
    SqlTokenKind kind;
    uint32_t start, end;
    uint32_t partner;  /* of an opening bracket: the position of its closer, or of the end */
    char initial;      /* see initial_of; 0 unless it is a word or a symbol */
    char symbol;       /* 0 unless it is a symbol of one character */
    bool is_ruled_out; /* an attempt that started here has failed */
} Token;

typedef struct {
    Arena *arena;
    const Document *document;
    Token *tokens; /* without spaces and comments; the last is TOKEN_END */
    size_t count, at;
    size_t barrier; /* a token that is no operator for now: the IN of position(a IN b) */
    size_t depth;
    size_t wasted; /* tokens read by attempts that failed */
    jmp_buf *on_failure;
    struct {
        size_t at;
        const char *message, *hint;
        bool is_final;
    } failure; /* the one that got furthest */
} Parser;

typedef SqlNode *Rule(Parser *p);

void token_fill(Token *token, SqlToken scanned);

/* Runs `rule` over the whole of `text`. */
SqlNode *parser_run(Diags *diags, Span text, Rule *rule);

/* Runs `rule`; if it fails, puts the cursor back and returns NULL. */
SqlNode *parser_attempt(Parser *p, Rule *rule);

/* Fails with "expected ..., found ...". */
_Noreturn void parser_fail(Parser *p, const char *expected);

/* Fails with a message of its own, which no attempt recovers from. */
_Noreturn void parser_refuse(Parser *p, const char *message, const char *hint);

/* Around every rule that can come back to itself, to bound the stack. */
void parser_descend(Parser *p);
SqlNode *parser_ascend(Parser *p, SqlNode *result);

/* The cursor. `ahead` counts tokens from it. A phrase is words or symbols with single spaces
 * between them; `choices` are single words or symbols, written the same way. */
SqlToken peek(const Parser *p, size_t ahead);

bool sees_one_of(const Parser *p, size_t ahead, const char *choices);
bool sees_name(const Parser *p, size_t ahead);
void expect(Parser *p, const char *phrase);

/* The number of tokens in `phrase` if they are there; otherwise 0. */
size_t match_phrase(const Parser *p, size_t ahead, const char *phrase);

static inline const Token *token_ahead(const Parser *p, size_t ahead)
{
    return &p->tokens[p->at + ahead < p->count ? p->at + ahead : p->count - 1];
}

/* The first byte, whatever its case. Comparing it first, inline, settles nearly every question. */
static inline char initial_of(const char *text)
{
    return (char)(text[0] | 0x20);
}

/* As match_phrase. A phrase of one character has to be a symbol. */
static inline size_t count_seen(const Parser *p, size_t ahead, const char *phrase)
{
    const Token *token = token_ahead(p, ahead);
    if (token->initial != initial_of(phrase))
        return 0;
    return phrase[1] ? match_phrase(p, ahead, phrase) : token->symbol == phrase[0];
}

static inline bool sees_at(const Parser *p, size_t ahead, const char *phrase)
{
    return count_seen(p, ahead, phrase) > 0;
}

static inline bool sees(const Parser *p, const char *phrase)
{
    return sees_at(p, 0, phrase);
}

static inline bool take(Parser *p, const char *phrase)
{
    size_t count = count_seen(p, 0, phrase);
    p->at += count;
    return count > 0;
}

/* Takes the first of `phrases`, a list that ends in NULL, that is there. Returns it, or NULL. */
const char *take_first(Parser *p, const char *const *phrases);
#define TAKE_FIRST(p, ...) take_first(p, (const char *const[]){__VA_ARGS__, NULL})

/* How far ahead the token after the bracket at `ahead` and all that it encloses is. */
size_t past_brackets(const Parser *p, size_t ahead);

/* Takes a word or a quoted name and returns it unquoted. */
const char *expect_name(Parser *p, const char *expected);

/* A node whose span runs from the token at position `start` to the last one taken. */
SqlNode *node_new(Parser *p, SqlKind kind, const char *text, size_t start);

/* The same, with one child. */
SqlNode *node_over(Parser *p, SqlKind kind, const char *text, size_t start, SqlNode *child);

/* Appends a child, and extends the span of `parent` to the last token taken. Returns `parent`. */
SqlNode *node_add(Parser *p, SqlNode *parent, SqlNode *child);

/* Expects `closer` and extends the span over it. */
SqlNode *node_close(Parser *p, SqlNode *node, const char *closer);

/* Adds item { "," item } to `parent`. */
SqlNode *node_add_list(Parser *p, SqlNode *parent, Rule *item);

/* If `phrase` comes next, adds it as a PHRASE, with what `operand` reads unless that is NULL. */
bool node_add_phrase(Parser *p, SqlNode *parent, const char *phrase, Rule *operand);

/* parse_query.c */
Rule parse_statement, parse_query, parse_subquery, parse_settings;
bool sees_subquery(const Parser *p, size_t ahead);
SqlNode *query_of_everything(Parser *p, SqlNode *from, size_t start);

/* parse_window.c */
Rule parse_sort_key, parse_window, parse_named_window;

/* parse_from.c */
Rule parse_from, parse_column_aliases;

/* parse_expression.c */
Rule parse_expression, parse_lambda, parse_aliased, parse_list, parse_select_item;
bool sees_bare_alias(const Parser *p);
SqlNode *parse_alias_of(Parser *p, SqlNode *expression, size_t start);

/* parse_operand.c */
Rule parse_operand, parse_name, parse_part, parse_string, parse_star, parse_map;
SqlNode *string_new(Parser *p, const char *value, size_t start);

/* parse_call.c */
SqlNode *parse_call(Parser *p, SqlNode *name, size_t start);
Rule parse_first_item;

/* Adds the arguments after a "(" to `parent`, and takes the ")". */
void parse_arguments(Parser *p, SqlNode *parent);

/* parse_special.c. Each returns NULL, having taken nothing, if its syntax is not there. */
Rule parse_special_call, parse_keyword_operand;

/* parse_definition.c */
Rule parse_type, parse_ttl, parse_engine, parse_codec_list, parse_index;
