#include "plan/view_query.h"

#include "base/text.h"
#include "sql/lexer.h"

/* The server has written each table as `database.table`. */
Sql view_query_over_rows(const Catalog *catalog, const Relation *view, const Relation *input,
                         Sql rows)
{
    Arena *arena = catalog->arena;
    SqlLexer lexer = sql_lexer(span_of_text(arena, view->query));
    SqlBuf out = {.arena = arena};
    for (SqlToken token; (token = sql_scan(&lexer)).kind != TOKEN_END;) {
        SqlLexer ahead = lexer;
        if (token.kind == TOKEN_STRING || !sql_token_is(sql_scan(&ahead), ".") ||
            !text_equal(sql_token_value(arena, token, NULL), input->database) ||
            !text_equal(sql_token_value(arena, sql_scan(&ahead), NULL), input->name)) {
            sql_add(&out, sql_parsed(span_text(arena, token.span)));
            continue;
        }
        lexer = ahead;
        SqlToken next = sql_scan_significant(&ahead);
        if (!sql_token_is(next, "."))
            sql_add(&out, rows);
        if (!sql_token_is(next, "AS"))
            SQL(&out, "??", LITERAL_IF(!sql_token_is(next, "."), " AS "), NAME(input->name));
    }
    return sql_built(&out);
}

Sql view_query_over(const Catalog *catalog, const Relation *view, const Relation *input,
                    const char *stand_in)
{
    return view_query_over_rows(catalog, view, input, target_table(catalog, stand_in));
}
