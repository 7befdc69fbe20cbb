#include "plan/history/recount.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "sql/functions.h"
#include "sql/parser.h"
#include "sql/quote.h"
#include "sql/table_engine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SHAPE_ROW_BY_ROW,
    SHAPE_GROUPED, /* only its outer SELECT aggregates */
    SHAPE_OTHER,   /* what it yields depends on the blocks */
} Shape;

static bool is_driving(Arena *arena, const SqlNode *node, const Link *link)
{
    const SqlNode *name = node->kind == AST_TABLE ? node->first : NULL;
    if (!name || name->kind != AST_NAME || !name->first)
        return false;
    return text_equal(link->input,
                      text_equal(name->text, link->view->database)
                          ? ordinary_name(arena, sql_name_last(name))
                          : text_format(arena, "%s.%s", name->text, sql_name_last(name)));
}

static bool is_aggregate_call(const SqlNode *node)
{
    return node->kind == AST_CALL && node->parent->kind != AST_TABLE &&
           sql_is_aggregate_function(node->text);
}

static bool has_aggregate(const SqlNode *expression)
{
    SQL_WALK(node, expression) {
        if (is_aggregate_call(node))
            return true;
    }
    return false;
}

/* A CTE may stand for the driving input, so any counts. */
static bool sees_driving_rows(Arena *arena, const SqlNode *select, const Link *link)
{
    SQL_WALK(node, select) {
        if (is_driving(arena, node, link) ||
            (node->kind == AST_TABLE && node->first->kind == AST_NAME && !node->first->first))
            return true;
    }
    return false;
}

/* Quarantine has a LIMIT that no block reaches. */
static bool cuts_rows(const SqlNode *node)
{
    if (node->kind == AST_LIMIT)
        return !node->first || !text_equal(node->first->text, "18446744073709551615");
    return node->kind == AST_DISTINCT || node->kind == AST_LIMIT_BY || node->kind == AST_TOP ||
           node->kind == AST_HAVING || node->kind == AST_QUALIFY || node->kind == AST_OVER ||
           node->kind == AST_TOTALS;
}

static Shape shape_of(Arena *arena, const SqlNode *tree, const Link *link)
{
    Shape shape = SHAPE_ROW_BY_ROW;
    SQL_WALK(node, tree) {
        bool groups = node->kind == AST_GROUP_BY || is_aggregate_call(node);
        const SqlNode *select = groups || cuts_rows(node) ? sql_ancestor(node, AST_SELECT) : NULL;
        if (!select || !sees_driving_rows(arena, select, link))
            continue;
        if (!groups || select != sql_first_select(tree))
            return SHAPE_OTHER;
        shape = SHAPE_GROUPED;
    }
    return shape;
}

/* The view's query, with `rows` in the place of its driving table. */
static Sql query_over(Arena *arena, const SqlNode *tree, const Link *link, Sql rows)
{
    SqlBuf out = {.arena = arena};
    Span rest = tree->span;
    SQL_WALK(node, tree) {
        if (!is_driving(arena, node, link))
            continue;
        sql_add(&out, sql_parsed(span_text(
                          arena, (Span){rest.document, rest.start, node->first->span.start})));
        sql_add(&out, rows);
        if (!node->text)
            SQL(&out, " AS ?", NAME(sql_name_last(node->first)));
        rest.start = node->first->span.end;
    }
    sql_add(&out, sql_parsed(span_text(arena, rest)));
    return SQL_FORMAT(arena, "(?)", sql_built(&out));
}

static bool names_column(Arena *arena, const SqlNode *expression, const char *column)
{
    SqlNodes names = expression ? sql_column_names(arena, expression) : (SqlNodes){0};
    EACH(i, names) {
        if (text_equal(names.items[i]->text, column))
            return true;
    }
    return false;
}

bool key_names_column(Arena *arena, const char *key, const char *column)
{
    return key && names_column(arena, sql_try_parse(arena, sql_parse_key, key), column);
}

/* Whether merges keep the sum of the column as it is. */
static bool keeps_total(Arena *arena, const Relation *table, const Column *column)
{
    const char *family = engine_family(arena, table->engine);
    if (text_equal(family, "MergeTree"))
        return true;
    if (key_names_column(arena, table->order_by, column->name) ||
        key_names_column(arena, table->partition_by, column->name))
        return false;
    const char *function = sql_type_facts(arena, column->type).function;
    if (function)
        return (text_equal(family, "AggregatingMergeTree") ||
                text_equal(family, "SummingMergeTree")) &&
               (text_starts_with(function, "sum") || text_starts_with(function, "count"));
    const SqlNode *engine = sql_local_engine(arena, table->engine_sql);
    return text_equal(family, "SummingMergeTree") && engine &&
           (!engine->first || names_column(arena, engine->first, column->name));
}

static const SqlNode *under_casts(Arena *arena, const SqlNode *expression)
{
    while (sql_cast_type(&(Diags){.arena = arena}, expression))
        expression = expression->first;
    return expression;
}

/* Given an adding function. Any argument may be NULL or a condition. */
static bool is_plain_count(const SqlNode *call)
{
    return !call->first || (call->first == call->last && call->first->kind == AST_STAR);
}

/* The count or sum that the expression is, under its casts, or NULL. */
static const char *adding_function(Arena *arena, const SqlNode *expression)
{
    static const char *const adding[] = {"count", "sum"};
    static const char *const endings[] = {"",        "If",          "State",        "IfState",
                                          "StateIf", "SimpleState", "IfSimpleState"};
    expression = under_casts(arena, expression);
    for (size_t i = 0; expression->kind == AST_CALL && i < COUNT(adding); i++) {
        for (size_t j = 0; j < COUNT(endings); j++) {
            if (text_equal_any_case(expression->text,
                                    text_format(arena, "%s%s", adding[i], endings[j])))
                return adding[i];
        }
    }
    return NULL;
}

/* The sums of a Float32 are too rough to compare. */
static bool is_summable(TypeFacts type)
{
    if (type.function && text_starts_with(type.function, "count"))
        return !text_ends_with(type.function, "Map") && !text_ends_with(type.function, "ForEach");
    return type.family == TYPE_INTEGER || type.family == TYPE_DECIMAL ||
           (type.family == TYPE_FLOAT && type.bits == 64);
}

static void add_sum(Arena *arena, Recount *recount, const Column *column, bool is_count,
                    bool counts_rows)
{
    TypeFacts type = sql_type_facts(arena, column->type);
    bool only_grows = is_count || type.is_unsigned;
    Sql value = type.is_state ? SQL_FORMAT(arena, "finalizeAggregation(?)", NAME(column->name))
                              : SQL_FORMAT(arena, "?", NAME(column->name));
    PUSH(arena, recount->figures,
         (Figure){SQL_FORMAT(arena, "sum(toFloat64(ifNull(?, 0)))", value),
                  text_format(arena, "as the sum of '%s'", column->name), only_grows, true, true,
                  counts_rows});
}

static void choose_figures(Arena *arena, Recount *recount, const Relation *table,
                           const SqlNode *tree, Shape shape)
{
    const char *family = engine_family(arena, table->engine);
    if (shape == SHAPE_ROW_BY_ROW && !family_merges_rows(family)) {
        PUSH(arena, recount->figures, (Figure){LITERAL("count()"), "rows", true, true, true, true});
        return;
    }
    Strings keys = {0};
    SQL_CHILDREN(output, sql_child(sql_first_select(tree), AST_COLUMNS)) {
        const Column *column =
            output->kind == AST_ALIAS ? relation_column(table, output->text) : NULL;
        if (!column)
            continue;
        const char *function =
            shape == SHAPE_GROUPED ? adding_function(arena, output->first) : NULL;
        if ((function || shape == SHAPE_ROW_BY_ROW) &&
            is_summable(sql_type_facts(arena, column->type)) && keeps_total(arena, table, column))
            add_sum(arena, recount, column, text_equal(function, "count"),
                    function && is_plain_count(under_casts(arena, output->first)));
        else if ((shape == SHAPE_ROW_BY_ROW || !has_aggregate(output)) &&
                 key_names_column(arena, table->order_by, column->name))
            PUSH(arena, keys, column->name);
    }
    if (keys.count > 0)
        PUSH(arena, recount->figures,
             (Figure){SQL_FORMAT(arena, "uniqExact(cityHash64(toString(tuple(?))))",
                                 sql_names(arena, &keys)),
                      "keys", true,
                      shape == SHAPE_ROW_BY_ROW && text_equal(family, "ReplacingMergeTree"), false,
                      false});
}

/* `rows` are those of `query`; the table adds the columns that this does not select. */
static Sql with_derived_columns(Arena *arena, const Relation *table, const SqlNode *query, Sql rows)
{
    Strings selected = {0};
    SQL_CHILDREN(output, sql_child(sql_first_select(query), AST_COLUMNS))
        PUSH(arena, selected, output->text);
    SqlBuf added = {.arena = arena};
    EACH(i, table->columns) {
        const Column *column = &table->columns.items[i];
        if (column->default_sql && !strings_contain(&selected, column->name))
            SQL(&added, ", CAST((?) AS ?) AS ?", sql_parsed(column->default_sql),
                sql_parsed(column->type), NAME(column->name));
    }
    return *sql_text(sql_built(&added))
               ? SQL_FORMAT(arena, "(SELECT *? FROM ?)", sql_built(&added), rows)
               : rows;
}

Recount recount_over(Arena *arena, const Links *links, Sql input)
{
    Recount recount = {.rows = input};
    bool is_countable = true;
    for (size_t i = links->count; i-- > 0;) {
        const Link *link = &links->items[i];
        const SqlNode *tree = sql_try_parse(arena, sql_parse_statement, link->view->query);
        if (!tree)
            return (Recount){0};
        Shape shape = shape_of(arena, tree, link);
        is_countable &= shape == SHAPE_ROW_BY_ROW || (shape == SHAPE_GROUPED && i == 0);
        recount.rows = with_derived_columns(arena, link->table, tree,
                                            query_over(arena, tree, link, recount.rows));
        if (i == 0 && is_countable)
            choose_figures(arena, &recount, link->table, tree, shape);
    }
    return recount;
}

Recount recount_prepare(Arena *arena, const Links *links, const Relation *origin)
{
    Recount recount = recount_over(arena, links, relation_everywhere(arena, origin));
    SqlList figures = {0};
    EACH(i, recount.figures)
        PUSH(arena, figures, SQL_FORMAT(arena, "toFloat64(?)", recount.figures.items[i].sql));
    Sql list = sql_join(arena, &figures, LITERAL(", "));
    if (figures.count > 0)
        recount.sql =
            SQL_FORMAT(arena, "SELECT arrayConcat((SELECT [?] FROM ?), (SELECT [?] FROM ?))", list,
                       relation_everywhere(arena, links->items[0].table), list, recount.rows);
    return recount;
}

/* One figure, in the table and as the input gives it now. */
typedef struct {
    double held, given;
} FigureValues;

static FigureValues values_of(const Strings *numbers, size_t figure)
{
    return (FigureValues){strtod(numbers->items[figure], NULL),
                          strtod(numbers->items[numbers->count / 2 + figure], NULL)};
}

/* The last digits of a sum depend on the order in which it was added up. */
static bool is_less(double a, double b)
{
    const double rounding = 1e-9;
    return a < b - fabs(b) * rounding;
}

static bool falls_short(const Figure *figure, FigureValues first, FigureValues second)
{
    if (figure->only_grows)
        return is_less(second.given, fmin(first.held, second.held));
    return first.held == second.held && !is_less(fabs(first.given), fabs(second.given)) &&
           is_less(fabs(second.given), fabs(second.held));
}

static bool matches(FigureValues first, FigureValues second)
{
    return !is_less(fmax(first.given, second.given), fmin(first.held, second.held)) &&
           !is_less(fmax(first.held, second.held), fmin(first.given, second.given));
}

static const char *number_text(Arena *arena, double value)
{
    const double largest_exact = 9e15;
    return value >= 0 && value < largest_exact && value == floor(value)
               ? text_grouped(arena, (uint64_t)value)
               : text_format(arena, "%.10g", value);
}

RecountResult recount_judge(Arena *arena, const Recount *recount, const char *first,
                            const char *second, const char **shortfall)
{
    Strings before = text_split(arena, first ? first : "", "[,]");
    Strings after = second ? text_split(arena, second, "[,]") : before;
    if (before.count != 2 * recount->figures.count || after.count != before.count)
        return RECOUNT_UNSURE;
    RecountResult result = RECOUNT_UNSURE;
    EACH(i, recount->figures) {
        const Figure *figure = &recount->figures.items[i];
        FigureValues a = values_of(&before, i), b = values_of(&after, i);
        if (falls_short(figure, a, b)) {
            *shortfall = text_format(arena, "%s %s, against %s", number_text(arena, b.held),
                                     figure->label, number_text(arena, b.given));
            return RECOUNT_FALLS_SHORT;
        }
        /* A sum of zeros says nothing. */
        if (figure->is_complete && a.held != 0 && matches(a, b))
            result = RECOUNT_MATCHES;
    }
    return result;
}
