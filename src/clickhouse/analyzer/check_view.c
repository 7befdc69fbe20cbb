/* What ClickHouse accepts in a query but refuses in a materialized view. EXPLAIN cannot tell, and
 * trying it would attach a view, so the rules are here. They concern the leftmost tables, down
 * through subqueries and CTEs: those are what an insert's block takes the place of. */
#include "base/text.h"
#include "clickhouse/analyzer/check.h"
#include "clickhouse/codes.h"
#include "resource/source_kind.h"
#include "sql/parser.h"

static void refuse(const AnalyzerCheck *check, Span span, const char *what, const char *hint)
{
    AnalyzerError error = {.text =
                               text_format(check->arena, "a materialized view cannot %s", what)};
    diag_hint(check_report(check, CODE_QUERY_REFUSED, span, &error), "%s", hint);
}

static void check_leftmost_table(const AnalyzerCheck *check, const SqlNode *table, bool is_trigger)
{
    const SqlNode *modifier = sql_child(table, AST_PHRASE), *read = table->first;
    if (modifier)
        refuse(check, modifier->span,
               text_format(check->arena, "use %s on the table that drives it", modifier->text),
               "it sees each inserted block, not the table; apply that in a model with 'refresh', "
               "or in a view (kind view)");
    if (is_trigger && read->kind == AST_CALL && !query_ref_at(&check->model->query, read))
        refuse(check, read->span, "start from a table function",
               "put the driving input first, and join the function to it");
}

static bool contains(const SqlNodes *nodes, const SqlNode *node)
{
    EACH(i, *nodes) {
        if (nodes->items[i] == node)
            return true;
    }
    return false;
}

static void check_leftmost_tables(const AnalyzerCheck *check)
{
    SqlNodes queries = {0};
    PUSH(check->arena, queries, check->query);
    const SqlNode *first = sql_first_select(check->query);
    EACH(i, queries) {
        SQL_CHILDREN(branch, queries.items[i]) {
            if (branch->kind == AST_SET_OPERATOR && !text_starts_with(branch->text, "UNION"))
                refuse(check, branch->span,
                       text_format(check->arena, "use %s on its driving input", branch->text),
                       "filter with IN or NOT IN instead");
            const SqlNode *from = sql_child(branch, AST_FROM);
            const SqlNode *inner = from                        ? sql_query_behind(from->first)
                                   : branch->kind == AST_QUERY ? branch
                                                               : NULL;
            if (from && !inner)
                check_leftmost_table(check, from->first, branch == first);
            if (inner && branch == first)
                first = sql_first_select(inner);
            if (inner && !contains(&queries, inner))
                PUSH(check->arena, queries, inner);
        }
    }
}

/* The table would get a column for each field, and none with the name that the query gives. */
static void check_nested_columns(const AnalyzerCheck *check)
{
    SQL_CHILDREN(item, sql_child(sql_first_select(check->query), AST_COLUMNS)) {
        const SqlNode *type = sql_cast_type(&(Diags){.arena = check->arena}, sql_unaliased(item));
        if (type && text_equal(type->text, "Nested"))
            refuse(check, type->span, "fill a Nested column",
                   "write Array(Tuple(...)) with the same fields");
    }
}

void check_materialized_view(const AnalyzerCheck *check)
{
    check_nested_columns(check);
    SQL_WALK(node, check->query) {
        if (node->kind == AST_PARAMETER && node->span.document->text[node->span.start] == '{')
            refuse(check, node->span, "have query parameters", "use a constant or a macro");
    }
    /* A refreshable view runs its query as it is. */
    const Source *source = check->model->driving->source;
    if (!source_is_pulled(source))
        check_leftmost_tables(check);
}
