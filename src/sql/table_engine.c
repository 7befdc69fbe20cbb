#include "sql/table_engine.h"

#include "base/text.h"
#include "sql/lexer.h"
#include "sql/parser.h"

#include <string.h>

const SqlNode *sql_local_engine(Arena *arena, const char *engine)
{
    static const char *const prefixes[] = {"Replicated", "Shared"};
    Diags ignored = {.arena = arena};
    SqlNode *call = sql_parse_engine(&ignored, span_of_text(arena, engine));
    for (size_t i = 0; call && i < COUNT(prefixes); i++) {
        if (!text_starts_with(call->text, prefixes[i]))
            continue;
        call->text += strlen(prefixes[i]);
        const SqlNode *path = call->first;
        if (path && path->next && path->kind != AST_NAME && path->kind != AST_TUPLE) {
            call->first = path->next->next;
            call->last = call->first ? call->last : NULL;
        }
    }
    return call;
}

const char *engine_name(Arena *arena, const char *engine)
{
    SqlLexer lexer = sql_lexer(span_of_text(arena, engine));
    return sql_token_value(arena, sql_scan_significant(&lexer), NULL);
}

const char *engine_family(Arena *arena, const char *engine)
{
    const char *name = engine_name(arena, engine);
    if (text_starts_with(name, "Replicated"))
        return name + strlen("Replicated");
    return text_starts_with(name, "Shared") ? name + strlen("Shared") : name;
}

bool family_merges_rows(const char *family)
{
    return text_ends_with(family, "MergeTree") && !text_equal(family, "MergeTree");
}

bool engine_is_replicated(const char *engine)
{
    return text_starts_with(engine, "Replicated") || text_starts_with(engine, "Shared");
}

bool engine_stores_nothing(Arena *arena, const char *engine)
{
    return text_equal(engine_name(arena, engine), "Null");
}

Sql local_engine_sql(Arena *arena, const char *engine)
{
    const SqlNode *plain = sql_local_engine(arena, engine);
    SqlList arguments = {0};
    SQL_CHILDREN(argument, plain)
        PUSH(arena, arguments, sql_parsed(span_text(arena, argument->span)));
    return SQL_FORMAT(arena, "?(?)", sql_parsed(plain->text),
                      sql_join(arena, &arguments, LITERAL(", ")));
}
