#include "project/expand.h"

#include "base/text.h"
#include "project/codes.h"

#include <ctype.h>
#include <string.h>

static uint32_t skip_name(const char *text, uint32_t at, uint32_t end)
{
    while (at < end && text_is_name_byte(text[at]))
        at++;
    return at;
}

/* The offset after the Python string that starts at `at`, or `end`. */
static uint32_t skip_python_string(const char *text, uint32_t at, uint32_t end)
{
    const char quotes[] = {text[at], text[at], text[at]};
    uint32_t width = end - at >= 3 && memcmp(text + at, quotes, 3) == 0 ? 3 : 1;
    for (at += width; at + width <= end; at += text[at] == '\\' ? 2 : 1) {
        if (memcmp(text + at, quotes, width) == 0)
            return at + width;
    }
    return end;
}

/* The offset after the ')' that matches the '(' at `at`, or 0. */
static uint32_t skip_arguments(const char *text, uint32_t at, uint32_t end)
{
    for (size_t depth = 0; at < end;) {
        if (text[at] == '"' || text[at] == '\'') {
            at = skip_python_string(text, at, end);
        } else if (text[at] == '#') {
            at += (uint32_t)strcspn(text + at, "\n");
        } else {
            depth += text[at] == '(';
            if (text[at++] == ')' && --depth == 0)
                return at;
        }
    }
    return 0;
}

SqlToken expand_scan(SqlLexer *lexer, MacroCall *call)
{
    *call = (MacroCall){0};
    SqlToken token = sql_scan(lexer);
    const char *text = lexer->document->text;
    uint32_t at = token.span.start;
    if (token.kind != TOKEN_SYMBOL || !sql_token_is(token, "@") ||
        (at > 0 && text_is_name_byte(text[at - 1])))
        return token;
    uint32_t name_end = skip_name(text, at + 1, lexer->end);
    uint32_t open = name_end + (uint32_t)strspn(text + name_end, " \t\n");
    if (name_end == at + 1 || isdigit((unsigned char)text[at + 1]) || open >= lexer->end ||
        text[open] != '(')
        return token;

    uint32_t close = skip_arguments(text, open, lexer->end);
    token.span.end = lexer->at = close ? close : lexer->end;
    *call = (MacroCall){{lexer->document, at + 1, name_end}, token.span, close != 0};
    return token;
}

/* The one quoted argument of @const or @enum. Reports and returns NULL for anything else. */
static const char *declared_name(Diags *diags, const MacroCall *call, const char *usage)
{
    SqlLexer lexer = sql_lexer((Span){call->span.document, call->name.end, call->span.end});
    sql_scan_significant(&lexer);
    SqlToken name = sql_scan_significant(&lexer), close = sql_scan_significant(&lexer);
    if (sql_token_is(close, ","))
        close = sql_scan_significant(&lexer);
    if ((name.kind == TOKEN_STRING || name.kind == TOKEN_QUOTED) && sql_token_is(close, ")"))
        return sql_token_value(diags->arena, name, NULL);
    diag_error(diags, CODE_MACRO_CALL, call->span, "this must have the form %s", usage);
    return NULL;
}

static const void *find_declared(const Expander *expander, const Map *declared, const char *noun,
                                 const char *name, Span span)
{
    const void *found = name ? map_get(declared, name) : NULL;
    if (name && !found && !expander->declarations->is_partial) {
        Diag *diag = diag_error(expander->diags, CODE_UNKNOWN_MACRO, span, "there is no %s '%s'",
                                noun, name);
        if (!diag_suggest_key(expander->diags, diag, name, declared))
            diag_hint(diag, "declare it in a .sql file under %ss/", noun);
    }
    return found;
}

static const char *expand_constant(const Expander *expander, const MacroCall *call)
{
    const char *name = declared_name(expander->diags, call, "@const(\"name\")");
    const Literal *literal =
        find_declared(expander, &expander->declarations->constants, "constant", name, call->span);
    return literal ? literal->sql : NULL;
}

/* Extends the call, and moves the lexer, over `.MEMBER`. */
static const char *expand_enum(const Expander *expander, SqlLexer *lexer, MacroCall *call)
{
    static const char usage[] = "@enum(\"name\").MEMBER";
    Diags *diags = expander->diags;
    const char *name = declared_name(diags, call, usage), *text = lexer->document->text;
    Span member = {lexer->document, lexer->at + 1, skip_name(text, lexer->at + 1, lexer->end)};
    if (lexer->at == lexer->end || text[lexer->at] != '.' || member.start == member.end) {
        if (name)
            diag_error(diags, CODE_MACRO_CALL, call->span, "this must have the form %s", usage);
        return NULL;
    }
    const Map *members =
        find_declared(expander, &expander->declarations->enums, "enum", name, call->span);
    call->span.end = lexer->at = member.end;
    if (!members || members->entries.count == 0)
        return NULL;
    const char *word = span_text(diags->arena, member);
    const Literal *literal = map_get(members, word);
    if (!literal)
        diag_suggest_key(diags,
                         diag_error(diags, CODE_UNKNOWN_MACRO, member,
                                    "enum '%s' has no member '%s'", name, word),
                         word, members);
    return literal ? literal->sql : NULL;
}

static bool has_call(Arena *arena, const char *text)
{
    SqlLexer lexer = sql_lexer(span_of_text(arena, text));
    MacroCall call = {0};
    while (!call.name.document && expand_scan(&lexer, &call).kind != TOKEN_END)
        continue;
    return call.name.document != NULL;
}

static const char *expand_macro(const Expander *expander, const MacroCall *call, const char *name,
                                bool is_virtual)
{
    Diags *diags = expander->diags;
    const Macro *macro = macros_find(expander->macros, diags,
                                     value_new(diags->arena, VALUE_STRING, call->name, name));
    const char *sql = macro ? macros_call(expander->macros, diags, call->span, is_virtual) : NULL;
    if (!sql || !strchr(sql, '@') || !has_call(diags->arena, sql))
        return sql;
    Diag *diag = diag_error(diags, CODE_MACRO_CALL, call->span,
                            "macro '%s' returned SQL that has another macro call in it", name);
    diag_note(diag, macro->span, "'%s' is defined here", name);
    diag_hint(diag, "call the other function in Python, or pass its result as an argument");
    return NULL;
}

static bool is_built_in(const char *name)
{
    return text_equal(name, "const") || text_equal(name, "enum");
}

static const char *expand_call(const Expander *expander, SqlLexer *lexer, MacroCall *call,
                               const char *name, bool is_virtual)
{
    if (!call->is_closed) {
        diag_error(expander->diags, CODE_MACRO_CALL, call->name,
                   "the '(' after '@%s' is never closed", name);
        return NULL;
    }
    if (!is_built_in(name))
        return expand_macro(expander, call, name, is_virtual);
    const char *sql =
        *name == 'c' ? expand_constant(expander, call) : expand_enum(expander, lexer, call);
    /* A negative number straight after a minus sign would start a comment. */
    bool follows_minus = call->span.start > 0 && lexer->document->text[call->span.start - 1] == '-';
    return sql && *sql == '-' && follows_minus ? text_format(expander->diags->arena, " %s", sql)
                                               : sql;
}

Expansion expand_text(const Expander *expander, Span text, bool is_virtual)
{
    Arena *arena = expander->diags->arena;
    Expansion expansion = {.text = text};
    if (!memchr(text.document->text + text.start, '@', text.end - text.start))
        return expansion;

    Splice splice = {.text.arena = arena};
    SqlLexer lexer = sql_lexer(text);
    bool failed = false;
    for (MacroCall call; expand_scan(&lexer, &call).kind != TOKEN_END;) {
        if (!call.name.document)
            continue;
        const char *name = span_text(arena, call.name);
        const char *sql = expand_call(expander, &lexer, &call, name, is_virtual);
        if (sql && splice.text.length + strlen(sql) > EXPANSION_LIMIT) {
            diag_error(expander->diags, CODE_INPUT_LIMIT, call.span,
                       "with this call, the SQL grows beyond the limit of %d MiB",
                       EXPANSION_LIMIT >> 20);
            return (Expansion){0};
        }
        failed |= !sql;
        splice_copy(&splice, (Span){text.document, text.start, call.span.start});
        uint32_t start = (uint32_t)splice.text.length;
        splice_replace(&splice, call.span, sql ? sql : "");
        if (!is_built_in(name))
            PUSH(arena, expansion.outputs, (Span){NULL, start, (uint32_t)splice.text.length});
        text.start = call.span.end;
    }
    splice_copy(&splice, text);
    expansion.text = span_whole(splice_finish(&splice));
    EACH(i, expansion.outputs)
        expansion.outputs.items[i].document = expansion.text.document;
    return failed ? (Expansion){0} : expansion;
}
