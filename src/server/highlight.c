#include "base/json.h"
#include "base/text.h"
#include "server/documents.h"
#include "sql/lexer.h"

#include <string.h>

static bool is_keyword(Arena *arena, SqlToken token)
{
    static const char keywords[] =
        " all and anti any array as asc asof between by case create cross database desc detach "
        "distinct drop attach alter else end engine except exists false final from full group "
        "having if ilike in inner insert intersect interval into is join left like limit "
        "materialized not null on or order outer over partition prewhere replace right select "
        "semi settings sync table then to true ttl union using view when where with ";
    return strstr(keywords, text_format(arena, " %s ",
                                        text_lower(arena, span_text(arena, token.span)))) != NULL;
}

static const char *word_class(Arena *arena, SqlToken token, SqlToken before, SqlLexer ahead)
{
    if (sql_token_is(before, "::"))
        return "type";
    if (sql_token_is(before, "."))
        return "";
    if (sql_token_is(sql_scan(&ahead), "("))
        return "function";
    return is_keyword(arena, token) ? "keyword" : "";
}

/* `before` holds the two tokens that came last, the nearer first. */
static const char *token_class(Arena *arena, SqlToken token, const SqlToken before[2],
                               SqlLexer ahead)
{
    bool names_input = sql_token_is(before[0], "(") &&
                       (sql_token_is(before[1], "__ref") || sql_token_is(before[1], "__source"));
    switch (token.kind) {
    case TOKEN_COMMENT:
        return "comment";
    case TOKEN_NUMBER:
        return "number";
    case TOKEN_STRING:
        return names_input ? "ref" : "string";
    case TOKEN_QUOTED:
        return names_input ? "ref" : "";
    case TOKEN_WORD:
        return word_class(arena, token, before[0], ahead);
    default:
        return "";
    }
}

json_t *highlight_json(Arena *arena, const char *sql)
{
    json_t *runs = json_array();
    SqlLexer lexer = sql_lexer(span_of_text(arena, sql));
    SqlToken before[2] = {0};
    Span plain = {.document = lexer.document};
    for (SqlToken token = sql_scan(&lexer);; token = sql_scan(&lexer)) {
        const char *class = token_class(arena, token, before, lexer);
        if ((*class || token.kind == TOKEN_END) && plain.end > plain.start)
            json_array_append_new(runs,
                                  json_pack("[s, o]", "", json_text(span_text(arena, plain))));
        if (token.kind == TOKEN_END)
            return runs;
        if (*class) {
            json_array_append_new(
                runs, json_pack("[s, o]", class, json_text(span_text(arena, token.span))));
            plain.start = token.span.end;
        }
        plain.end = token.span.end;
        if (token.kind != TOKEN_SPACE && token.kind != TOKEN_COMMENT) {
            before[1] = before[0];
            before[0] = token;
        }
    }
}
