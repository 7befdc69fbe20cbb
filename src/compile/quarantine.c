/* `a::UInt8 AS x, (x + 1)::UInt16 AS y ... WHERE y > 2` becomes, with t for the check of a cast:
 *
 *     a AS value_1,       t(value_1) AS unfit_1,              (its cast, unless unfit) AS cast_1,
 *     cast_1 + 1 AS value_2 (unless unfit_1),  unfit_1 OR t(value_2) AS unfit_2,  ... AS cast_2
 *     WHERE unfit_2 OR cast_2 > 2
 *
 * Only outputs that are used elsewhere get the second and third column. A row for which a condition
 * cannot be worked out is let through, to be found bad. */
#include "compile/quarantine.h"

#include "base/text.h"
#include "compile/cast_check.h"
#include "compile/output_uses.h"
#include "resource/source_kind.h"
#include "sql/functions.h"
#include "sql/parser.h"
#include "sql/quote.h"

#define GROUPED "convert the values in a model of its own, which quarantines, and read that one"

typedef struct {
    Arena *arena;
    const Model *model;
    OutputList outputs;
    bool *is_used; /* by column */
} Rewrite;

static Sql unfit_name(Arena *arena, size_t column)
{
    return SQL_FORMAT(arena, "__stb_unfit_?", NUMBER(column + 1));
}

static Sql cast_name(Arena *arena, size_t column)
{
    return SQL_FORMAT(arena, "__stb_cast_?", NUMBER(column + 1));
}

/* What `node` is called, if it makes one row out of several or lets rows depend on each other. */
static const char *grouping(Arena *arena, const SqlNode *node)
{
    switch (node->kind) {
    case AST_GROUP_BY:
        return "GROUP BY";
    case AST_DISTINCT:
        return "DISTINCT";
    case AST_LIMIT_BY:
        return "LIMIT BY";
    case AST_HAVING:
        return "HAVING";
    case AST_QUALIFY:
        return "QUALIFY";
    case AST_CALL:
        if (sql_child(node, AST_OVER))
            return text_format(arena, "the window function %s", node->text);
        return node->parent->kind != AST_TABLE && sql_is_aggregate_function(node->text)
                   ? text_format(arena, "the aggregate function %s", node->text)
                   : NULL;
    default:
        return NULL;
    }
}

static bool is_row_by_row(Arena *arena, const SqlNode *select, QuarantineRefusal *refusal)
{
    /* A clause says more than the functions that come with it, and it stands later. */
    for (const SqlNode *node = select; node;) {
        const char *what = grouping(arena, node);
        if (what && (!refusal->reason || node->parent == select))
            *refusal =
                (QuarantineRefusal){text_format(arena, "it has %s", what), GROUPED, node->span};
        bool is_opaque = node->kind == AST_QUERY || node->kind == AST_TYPE;
        node = is_opaque ? sql_skip(node, select) : sql_next(node, select);
    }
    return !refusal->reason;
}

static bool reads_only_clickhouse(Arena *arena, const Model *model, QuarantineRefusal *refusal)
{
    EACH(i, model->inputs) {
        const Input *input = &model->inputs.items[i];
        if (source_is_pulled(input->source))
            *refusal = (QuarantineRefusal){
                text_format(arena, "it reads the Postgres source '%s'", input->name),
                "cast to Nullable types here, or use the ...OrNull functions", input->span};
    }
    return !refusal->reason;
}

static void copy_rest(SqlBuf *out, Span rest)
{
    sql_add(out, sql_parsed(span_text(out->arena, rest)));
}

static void copy_until(SqlBuf *out, Span *rest, Span until)
{
    copy_rest(out, (Span){rest->document, rest->start, until.start});
    rest->start = until.end;
}

/* The text of `expression`, reading the safe casts. `*is_unknown` becomes the condition under which
 * one of those is only a stand-in, or NULL if it reads none. */
static Sql redirected(const Rewrite *rewrite, const SqlNode *expression, Sql *is_unknown)
{
    Arena *arena = rewrite->arena;
    OutputUses uses = output_uses_in(&rewrite->outputs, expression);
    SqlList unfit = {0};
    bool *is_read = NEW_ARRAY(arena, bool, rewrite->model->columns.count);
    SqlBuf out = {.arena = arena};
    Span rest = expression->span;
    EACH(i, uses) {
        size_t column = uses.items[i].column;
        rewrite->is_used[column] = true;
        if (!is_read[column])
            PUSH(arena, unfit, unfit_name(arena, column));
        is_read[column] = true;
        copy_until(&out, &rest, uses.items[i].name->span);
        sql_add(&out, cast_name(arena, column));
    }
    copy_rest(&out, rest);
    *is_unknown = unfit.count ? sql_join(arena, &unfit, LITERAL(" OR ")) : NULL;
    return sql_built(&out);
}

/* ClickHouse casts the text of a literal, not its value: 0.1::Decimal(38, 30) is exact. */
static bool is_literal_cast(const SqlNode *cast)
{
    return (cast->kind == AST_CAST && cast->text) || cast->first->kind == AST_NUMBER ||
           cast->first->kind == AST_STRING;
}

static Sql value_of(const Rewrite *rewrite, size_t column, Sql *is_unknown)
{
    const SqlNode *cast = sql_unaliased(rewrite->outputs.items.items[column]);
    Sql value = redirected(rewrite, is_literal_cast(cast) ? cast : cast->first, is_unknown);
    if (!*is_unknown)
        return SQL_FORMAT(rewrite->arena, "(?)", value);
    return SQL_FORMAT(rewrite->arena, "if(?, defaultValueOfArgumentType((?)), (?))", *is_unknown,
                      value, value);
}

/* Each operand of AND is a condition of its own, so that one which rules a row out still does. */
static Sql conditions_of(const Rewrite *rewrite, const SqlNode *where)
{
    SqlNodes pending = {0};
    SqlList conditions = {0};
    for (PUSH(rewrite->arena, pending, where->first); pending.count > 0;) {
        const SqlNode *node = pending.items[--pending.count];
        if (node->kind == AST_OPERATOR && text_equal(node->text, "AND")) {
            size_t first = pending.count, count = sql_child_count(node);
            SQL_CHILDREN(operand, node)
                PUSH(rewrite->arena, pending, operand);
            SQL_CHILDREN(operand, node)
                pending.items[first + --count] = operand;
            continue;
        }
        Sql is_unknown, text = redirected(rewrite, node, &is_unknown);
        if (is_unknown)
            text = SQL_FORMAT(rewrite->arena, "? OR (?)", is_unknown, text);
        PUSH(rewrite->arena, conditions, SQL_FORMAT(rewrite->arena, "(?)", text));
    }
    return sql_join(rewrite->arena, &conditions, LITERAL(" AND "));
}

static Sql check_of(Arena *arena, const Model *model, size_t column, Sql value)
{
    Arena scratch = {0};
    Span text = span_of_text(&scratch, model->columns.items[column].type);
    const SqlNode *type = sql_parse_type(&(Diags){.arena = &scratch}, text);
    /* The form copies it out of the scratch arena. */
    Sql check = SQL_FORMAT(arena, "?", type ? cast_check(&scratch, type, value) : LITERAL("0"));
    arena_free(&scratch);
    return check;
}

static void put_safe_cast(SqlBuf *out, const Rewrite *rewrite, const Quarantine *quarantine,
                          size_t column)
{
    Arena *arena = rewrite->arena;
    Sql type = sql_parsed(rewrite->model->columns.items[column].type);
    Sql is_unknown = quarantine->is_unknown.items[column];
    /* Some functions take only constants, so a constant has to stay one. */
    if (is_literal_cast(sql_unaliased(rewrite->outputs.items.items[column]))) {
        SQL(out, ",\n  0 AS ?, CAST(? AS ?) AS ?", unfit_name(arena, column),
            quarantine_value(arena, column), type, cast_name(arena, column));
        return;
    }
    /* A lambda has a scope of its own. Without one, a branch of the check that the analyzer
     * discards makes it lose track of the alias. */
    SQL(out, ",\n  ? OR arrayExists(__stb_it -> ?, [?]) AS ?",
        is_unknown ? is_unknown : LITERAL("0"),
        check_of(arena, rewrite->model, column, LITERAL("__stb_it")),
        quarantine_value(arena, column), unfit_name(arena, column));
    SQL(out, ",\n  if(?, defaultValueOfTypeName(?), CAST(? AS ?)) AS ?", unfit_name(arena, column),
        TEXT(sql_text(type)), quarantine_value(arena, column), type, cast_name(arena, column));
}

static Sql values_query(const Rewrite *rewrite, Quarantine *quarantine)
{
    Arena *arena = rewrite->arena;
    const SqlNode *select = rewrite->outputs.select, *where = sql_child(select, AST_WHERE);
    bool filters_by_outputs = where && output_uses_in(&rewrite->outputs, where).count > 0;
    Sql conditions = filters_by_outputs ? conditions_of(rewrite, where) : NULL;
    SqlBuf out = {.arena = arena};
    Span rest = select->span;
    copy_until(&out, &rest, sql_child(select, AST_COLUMNS)->span);
    EACH(i, rewrite->outputs.items) {
        Sql is_unknown, value = value_of(rewrite, i, &is_unknown);
        PUSH(arena, quarantine->is_unknown, is_unknown);
        PUSH(arena, quarantine->checks,
             check_of(arena, rewrite->model, i, quarantine_value(arena, i)));
        SQL(&out, "?? AS ?", i ? LITERAL(",\n  ") : LITERAL(" "), value,
            quarantine_value(arena, i));
    }
    EACH(i, rewrite->outputs.items) {
        if (rewrite->is_used[i])
            put_safe_cast(&out, rewrite, quarantine, i);
    }
    if (conditions) {
        copy_until(&out, &rest, where->span);
        SQL(&out, "WHERE ? ", conditions);
    }
    copy_rest(&out, rest);
    return sql_built(&out);
}

static Sql settings_of(Arena *arena, const SqlNode *select)
{
    SqlList settings = {0};
    for (const SqlNode *scope = select; scope; scope = scope->parent) {
        const SqlNode *clause = sql_child(scope, AST_SETTINGS);
        for (const SqlNode *setting = clause ? clause->first : NULL; setting;
             setting = setting->next)
            PUSH(arena, settings, sql_parsed(span_text(arena, setting->span)));
    }
    return settings.count ? sql_join(arena, &settings, LITERAL(", ")) : NULL;
}

/* False if the text, which nests deeper than the author's, is beyond the parser's limit. */
static bool find_refs(Arena *arena, Query *query, const char *text)
{
    Arena scratch = {0};
    Diags ignored = {.arena = arena};
    Span span = span_of_text(arena, text);
    const SqlNode *tree = sql_parse_statement(&(Diags){.arena = &scratch}, span);
    *query = query_scan(&ignored, span);
    if (tree)
        query_place_refs(&ignored, query, tree);
    arena_free(&scratch);
    return tree != NULL;
}

const Quarantine *quarantine_prepare(Arena *arena, const Model *model, const SqlNode *tree,
                                     QuarantineRefusal *refusal)
{
    const SqlNode *select = sql_first_select(tree);
    Rewrite rewrite = {arena, model, output_list_read(arena, select),
                       NEW_ARRAY(arena, bool, model->columns.count)};
    *refusal = (QuarantineRefusal){0};
    if (!reads_only_clickhouse(arena, model, refusal) || !is_row_by_row(arena, select, refusal) ||
        !output_uses_can_be_redirected(&rewrite.outputs, refusal))
        return NULL;
    Quarantine *quarantine = NEW(arena, Quarantine);
    quarantine->settings = settings_of(arena, select);
    if (find_refs(arena, &quarantine->values, sql_text(values_query(&rewrite, quarantine))))
        return quarantine;
    *refusal =
        (QuarantineRefusal){"it is nested too deeply", "simplify its expressions", model->span};
    return NULL;
}
