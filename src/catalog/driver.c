#include "catalog/driver.h"

#include "base/text.h"
#include "sql/parser.h"

const SqlNode *query_driver(const SqlNode *query)
{
    enum { DEEPEST = 256 }; /* a recursive CTE has no end */
    for (int depth = 0; depth < DEEPEST; depth++) {
        const SqlNode *from = sql_child(sql_first_select(query), AST_FROM);
        query = from ? sql_query_behind(from->first) : NULL;
        if (!query)
            return from ? from->first : NULL;
    }
    return NULL;
}

const Relation *view_leftmost_table(Arena *arena, const Relation *view)
{
    if (view->reads.count == 0)
        return NULL;
    const SqlNode *query =
        sql_try_parse(arena, sql_parse_statement, view->query ? view->query : "");
    const SqlNode *table = query ? query_driver(query) : NULL;
    for (size_t i = 0; table && table->first->kind == AST_NAME && i < view->reads.count; i++) {
        const Relation *read = view->reads.items[i];
        if (text_equal(read->database, table->first->text) &&
            text_equal(read->name, sql_name_last(table->first)))
            return read;
    }
    return view->reads.items[0];
}

const Relation *view_driver(Arena *arena, const Relation *view)
{
    return view->is_refreshable ? NULL : view_leftmost_table(arena, view);
}
