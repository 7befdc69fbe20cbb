#include "clickhouse/analyzer/analyzer_error.h"

#include "base/text.h"
#include "sql/functions.h"
#include "sql/lexer.h"
#include "sql/parser.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_TEXT = 300 };

static const char *after(const char *text, const char *marker)
{
    const char *found = strcasestr(text, marker);
    return found ? found + strlen(marker) : NULL;
}

static SqlLexer lexer_at(Arena *arena, const char *text)
{
    return sql_lexer(span_of_text(arena, text));
}

/* "Maybe you meant: ['a','b']" */
static Strings read_suggestions(Arena *arena, const char *message)
{
    Strings names = {0};
    const char *list = after(message, "maybe you meant");
    SqlLexer lexer = lexer_at(arena, list ? list : "");
    for (SqlToken token;
         (token = sql_scan(&lexer)).kind != TOKEN_END && !sql_token_is(token, "]");) {
        if (token.kind == TOKEN_STRING)
            strings_add_once(arena, &names, sql_token_value(arena, token, NULL));
    }
    return names;
}

/* The message up to where the analyzer starts to repeat the query, or its own suggestion. */
static char *cut_echo(Arena *arena, const char *message)
{
    static const char *const markers[] = {
        " in scope ", " in query", " while processing", " while executing", " maybe you meant",
        " (version ", "\n"};
    /* Errors about joins start with a copy of the join. */
    static const char *const restarts[][2] = {
        {"using identifier ", "the USING column"},
        {"requires expression ", "ARRAY JOIN requires expression"},
        {"no alias for subquery or table function ",
         "a subquery or table function in a JOIN needs an alias\n"}};
    const char *start = message;
    for (const char *inner;
         text_starts_with(start, "Code: ") && (inner = after(start, "Exception: "));)
        start = inner;
    for (size_t i = 0; i < COUNT(restarts); i++) {
        const char *join = strstr(start, "JOIN"),
                   *found = join ? strstr(join, restarts[i][0]) : NULL;
        if (found)
            start = text_format(arena, "%s %s", restarts[i][1], found + strlen(restarts[i][0]));
    }
    char *text = text_copy(arena, start);
    for (size_t i = 0; i < COUNT(markers); i++) {
        char *found = strcasestr(text, markers[i]);
        if (found)
            *found = '\0';
    }
    return text;
}

/* Drops the analyzer's own names for tables, our stand-ins and the name of the error code. */
static char *tidy(Arena *arena, const char *text)
{
    Buf out = {.arena = arena};
    for (const char *at = text; *at;) {
        const char *end = text_starts_with(at, "`null`('") ? strstr(at, "')") : NULL;
        size_t digits = text_starts_with(at, "__table") ? strspn(at + 7, "0123456789") : 0;
        size_t code =
            text_starts_with(at, ". (") ? strspn(at + 3, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") : 0;
        if (end) {
            buf_add(&out, "...");
            at = end + 2;
        } else if (digits && at[7 + digits] == '.') {
            at += 8 + digits;
        } else if (code && at[3 + code] == ')') {
            break;
        } else if (out.length > LONGEST_TEXT && *at == ' ') {
            buf_add(&out, " ...");
            return buf_text(&out);
        } else {
            buf_byte(&out, *at++);
        }
    }
    while (out.length > 0 && strchr(".:, ", out.data[out.length - 1]))
        buf_truncate(&out, out.length - 1);
    if (out.length > 1 && islower((unsigned char)out.data[1]))
        out.data[0] = (char)tolower((unsigned char)out.data[0]);
    return text_replace(arena, buf_text(&out), "table_function with name", "table");
}

static const char *first_quoted(Arena *arena, const char *text)
{
    const char *open = strpbrk(text, "`'"), *close = open ? strchr(open + 1, *open) : NULL;
    return close ? text_copy_bytes(arena, open + 1, (size_t)(close - open - 1)) : NULL;
}

static const char *word_after(Arena *arena, const char *text, const char *marker)
{
    const char *start = after(text, marker);
    if (!start)
        return NULL;
    start += strspn(start, "`'");
    size_t length = 0;
    while (isalnum((unsigned char)start[length]) || start[length] == '_')
        length++;
    return length ? text_copy_bytes(arena, start, length) : NULL;
}

/* The commonest errors, in the words that our other messages use. */
static void reword(Arena *arena, AnalyzerError *error)
{
    const char *text = error->text;
    if (error->code == SERVER_UNKNOWN_COLUMN && error->name && !strstr(text, "USING") &&
        !strstr(text, "table expression")) {
        error->text = text_format(arena, "unknown column '%s'", error->name);
    } else if (error->code == SERVER_UNKNOWN_FUNCTION && error->name) {
        error->function = error->name;
        error->name = NULL;
        error->text = text_format(arena, "unknown function '%s'", error->function);
    } else if (error->code == SERVER_UNKNOWN_TYPE && strstr(text, "family: ")) {
        error->name = word_after(arena, text, "family: ");
        error->text = text_format(arena, "unknown type '%s'", after(text, "family: "));
    } else if (error->code == SERVER_ILLEGAL_FINAL) {
        error->name = "FINAL";
    }
}

AnalyzerError analyzer_error_read(Arena *arena, int code, const char *message)
{
    AnalyzerError error = {.code = code, .text = tidy(arena, cut_echo(arena, message))};
    error.suggestions = read_suggestions(arena, message);
    error.name = first_quoted(arena, error.text);
    error.function = word_after(arena, error.text, "function ");
    if (!error.function)
        error.function = word_after(arena, message, "while executing function ");
    error.scope = after(message, " in scope ");
    if (!error.scope)
        error.scope = after(message, " in query ");
    reword(arena, &error);
    return error;
}

/* The names of a SELECT's columns, which respelling leaves alone. */
static const char *signature_of(Arena *arena, const SqlNode *select)
{
    Buf names = {.arena = arena};
    SQL_CHILDREN(item, sql_child(select, AST_COLUMNS))
        buf_printf(&names, "%s,",
                   item->kind == AST_ALIAS || item->kind == AST_NAME ? item->text : "");
    return buf_text(&names);
}

/* The signature of the SELECT that the message repeats, or NULL. */
static const char *signature_of_scope(Arena *arena, const char *scope)
{
    char *sql = text_copy(arena, scope), *end = strstr(sql, ". Maybe you meant");
    if (end || (end = strstr(sql, ". (")))
        *end = '\0';
    else if (text_ends_with(sql, "."))
        sql[strlen(sql) - 1] = '\0';
    Diags ignored = {.arena = arena};
    const SqlNode *tree = sql_parse_statement(&ignored, span_of_text(arena, sql));
    return tree ? signature_of(arena, sql_first_select(tree)) : NULL;
}

static const char *dotted(Arena *arena, const SqlNode *name)
{
    Buf text = {.arena = arena};
    buf_add(&text, name->text);
    SQL_CHILDREN(part, name)
        buf_printf(&text, ".%s", part->text);
    return buf_text(&text);
}

static bool has_name(Arena *arena, const AnalyzerError *error, const SqlNode *node)
{
    if (node->kind != AST_NAME)
        return (node->kind == AST_TYPE || node->kind == AST_SETTING || node->kind == AST_PART ||
                node->kind == AST_STRING || node->kind == AST_PHRASE) &&
               text_equal(node->text, error->name) &&
               (error->code != SERVER_UNKNOWN_COLUMN || node->parent->kind == AST_ELEMENT);
    const char *name = node->first ? dotted(arena, node) : node->text;
    if (error->code == SERVER_UNKNOWN_COLUMN)
        return text_equal(name, error->name);
    /* A column that was resolved is named with its table, whether or not the author did so. */
    const char *dot = strrchr(error->name, '.');
    return text_equal(sql_name_last(node), dot ? dot + 1 : error->name);
}

static bool calls_function(Arena *arena, const AnalyzerError *error, const SqlNode *node)
{
    const char *function = sql_called_function(arena, node);
    if (error->code == SERVER_UNKNOWN_AGGREGATE && node->kind == AST_NAME)
        function = node->text;
    if (text_equal_any_case(function, error->function))
        return true;
    /* The analyzer may name an aggregate without its combinators. */
    return node->kind == AST_CALL &&
           text_equal_any_case(sql_aggregate_base(function), error->function);
}

/* Those of `nodes` in the SELECT or CTE that the error names; all of them if none is. */
static SqlNodes within_scope(Arena *arena, const AnalyzerError *error, SqlNodes nodes)
{
    if (nodes.count < 2 || !error->scope)
        return nodes;
    const char *signature = signature_of_scope(arena, error->scope);
    const char *cte_name = signature ? NULL : word_after(arena, error->scope, " ");
    SqlNodes kept = {0};
    const SqlNode *last_select = NULL;
    bool is_inside = false;
    EACH(i, nodes) {
        const SqlNode *select = sql_ancestor(nodes.items[i], AST_SELECT);
        if (select && select != last_select) {
            const SqlNode *cte = select->parent->parent;
            is_inside = signature ? text_equal(signature, signature_of(arena, select))
                                  : cte && cte->kind == AST_CTE && text_equal(cte->text, cte_name);
        }
        last_select = select;
        if (is_inside)
            PUSH(arena, kept, nodes.items[i]);
    }
    return kept.count > 0 ? kept : nodes;
}

SqlNodes analyzer_error_candidates(Arena *arena, const AnalyzerError *error, const SqlNode *root)
{
    SqlNodes named = {0}, calls = {0};
    SQL_WALK(node, root) {
        if (error->name && has_name(arena, error, node))
            PUSH(arena, named, node);
        else if (error->function && calls_function(arena, error, node))
            PUSH(arena, calls, node);
    }
    bool is_about_call =
        calls.count > 0 && (named.count == 0 || error->code == SERVER_ARGUMENT_TYPE ||
                            error->code == SERVER_ARGUMENT_COUNT);
    return within_scope(arena, error, is_about_call ? calls : named);
}

void analyzer_error_hint(const AnalyzerError *error, Diag *diag)
{
    if (strings_contain(&error->suggestions, error->name ? error->name : ""))
        diag_hint(diag, "an alias cannot be computed from itself, and no input has such a column");
    else if (error->suggestions.count > 0)
        diag_hint(diag, "did you mean '%s'?",
                  strings_join(diag->arena, &error->suggestions, "' or '"));
    else if (error->code == SERVER_UNKNOWN_COLUMN && diag->span.document &&
             diag->span.document->text[diag->span.start] == '"')
        diag_hint(diag, "double quotes make a name; a string goes in 'single quotes'");
    else if (strstr(error->text, "inside another aggregate function"))
        diag_hint(diag, "an alias hides the input column of the same name; qualify the column with "
                        "its table, as in sum(t.x)");
}
