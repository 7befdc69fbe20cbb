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

static const char *unfit_name(Arena *arena, size_t column)
{
    return text_format(arena, "__stb_unfit_%zu", column + 1);
}

static const char *cast_name(Arena *arena, size_t column)
{
    return text_format(arena, "__stb_cast_%zu", column + 1);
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

static void copy_until(Buf *out, Span *rest, Span until)
{
    buf_bytes(out, rest->document->text + rest->start, until.start - rest->start);
    rest->start = until.end;
}

static void copy_rest(Buf *out, Span rest)
{
    buf_bytes(out, rest.document->text + rest.start, rest.end - rest.start);
}

/* The text of `expression`, reading the safe casts. `*is_unknown` becomes the condition under which
 * one of those is only a stand-in, or NULL if it reads none. */
static const char *redirected(const Rewrite *rewrite, const SqlNode *expression,
                              const char **is_unknown)
{
    Arena *arena = rewrite->arena;
    OutputUses uses = output_uses_in(&rewrite->outputs, expression);
    Strings unfit = {0};
    Buf out = {.arena = arena};
    Span rest = expression->span;
    EACH(i, uses) {
        size_t column = uses.items[i].column;
        rewrite->is_used[column] = true;
        strings_add_once(arena, &unfit, unfit_name(arena, column));
        copy_until(&out, &rest, uses.items[i].name->span);
        buf_add(&out, cast_name(arena, column));
    }
    copy_rest(&out, rest);
    *is_unknown = unfit.count ? strings_join(arena, &unfit, " OR ") : NULL;
    return buf_text(&out);
}

/* ClickHouse casts the text of a literal, not its value: 0.1::Decimal(38, 30) is exact. */
static bool is_literal_cast(const SqlNode *cast)
{
    return (cast->kind == AST_CAST && cast->text) || cast->first->kind == AST_NUMBER ||
           cast->first->kind == AST_STRING;
}

static const char *value_of(const Rewrite *rewrite, size_t column, const char **is_unknown)
{
    const SqlNode *cast = sql_unaliased(rewrite->outputs.items.items[column]);
    const char *value = redirected(rewrite, is_literal_cast(cast) ? cast : cast->first, is_unknown);
    if (!*is_unknown)
        return SQL_FORMAT(rewrite->arena, "(?)", RAW(value));
    return SQL_FORMAT(rewrite->arena, "if(?, defaultValueOfArgumentType((?)), (?))",
                      RAW(*is_unknown), RAW(value), RAW(value));
}

/* Each operand of AND is a condition of its own, so that one which rules a row out still does. */
static const char *conditions_of(const Rewrite *rewrite, const SqlNode *where)
{
    SqlNodes pending = {0};
    Strings conditions = {0};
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
        const char *is_unknown, *text = redirected(rewrite, node, &is_unknown);
        if (is_unknown)
            text = SQL_FORMAT(rewrite->arena, "? OR (?)", RAW(is_unknown), RAW(text));
        PUSH(rewrite->arena, conditions, SQL_FORMAT(rewrite->arena, "(?)", RAW(text)));
    }
    return strings_join(rewrite->arena, &conditions, " AND ");
}

static const char *check_of(Arena *arena, const Model *model, size_t column, const char *value)
{
    Arena scratch = {0};
    Span text = span_of_text(&scratch, model->columns.items[column].type);
    const SqlNode *type = sql_parse_type(&(Diags){.arena = &scratch}, text);
    const char *check = text_copy(arena, type ? cast_check(&scratch, type, value) : "0");
    arena_free(&scratch);
    return check;
}

static void put_safe_cast(Buf *out, const Rewrite *rewrite, const Quarantine *quarantine,
                          size_t column)
{
    Arena *arena = rewrite->arena;
    const char *type = rewrite->model->columns.items[column].type;
    const char *is_unknown = quarantine->is_unknown.items[column];
    /* Some functions take only constants, so a constant has to stay one. */
    if (is_literal_cast(sql_unaliased(rewrite->outputs.items.items[column]))) {
        SQL(out, ",\n  0 AS ?, CAST(? AS ?) AS ?", RAW(unfit_name(arena, column)),
            RAW(quarantine_value(arena, column)), RAW(type), RAW(cast_name(arena, column)));
        return;
    }
    /* A lambda has a scope of its own. Without one, a branch of the check that the analyzer
     * discards makes it lose track of the alias. */
    SQL(out, ",\n  ? OR arrayExists(__stb_it -> ?, [?]) AS ?", RAW(is_unknown ? is_unknown : "0"),
        RAW(check_of(arena, rewrite->model, column, "__stb_it")),
        RAW(quarantine_value(arena, column)), RAW(unfit_name(arena, column)));
    SQL(out, ",\n  if(?, defaultValueOfTypeName(?), CAST(? AS ?)) AS ?",
        RAW(unfit_name(arena, column)), TEXT(type), RAW(quarantine_value(arena, column)), RAW(type),
        RAW(cast_name(arena, column)));
}

static const char *values_query(const Rewrite *rewrite, Quarantine *quarantine)
{
    Arena *arena = rewrite->arena;
    const SqlNode *select = rewrite->outputs.select, *where = sql_child(select, AST_WHERE);
    bool filters_by_outputs = where && output_uses_in(&rewrite->outputs, where).count > 0;
    const char *conditions = filters_by_outputs ? conditions_of(rewrite, where) : NULL;
    Buf out = {.arena = arena};
    Span rest = select->span;
    copy_until(&out, &rest, sql_child(select, AST_COLUMNS)->span);
    EACH(i, rewrite->outputs.items) {
        const char *is_unknown, *value = value_of(rewrite, i, &is_unknown);
        PUSH(arena, quarantine->is_unknown, is_unknown);
        PUSH(arena, quarantine->checks,
             check_of(arena, rewrite->model, i, quarantine_value(arena, i)));
        SQL(&out, "?? AS ?", RAW(i ? ",\n  " : " "), RAW(value), RAW(quarantine_value(arena, i)));
    }
    EACH(i, rewrite->outputs.items) {
        if (rewrite->is_used[i])
            put_safe_cast(&out, rewrite, quarantine, i);
    }
    if (conditions) {
        copy_until(&out, &rest, where->span);
        SQL(&out, "WHERE ? ", RAW(conditions));
    }
    copy_rest(&out, rest);
    return buf_text(&out);
}

static const char *settings_of(Arena *arena, const SqlNode *select)
{
    Strings settings = {0};
    for (const SqlNode *scope = select; scope; scope = scope->parent) {
        const SqlNode *clause = sql_child(scope, AST_SETTINGS);
        for (const SqlNode *setting = clause ? clause->first : NULL; setting;
             setting = setting->next)
            PUSH(arena, settings, span_text(arena, setting->span));
    }
    return settings.count ? strings_join(arena, &settings, ", ") : NULL;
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
    if (find_refs(arena, &quarantine->values, values_query(&rewrite, quarantine)))
        return quarantine;
    *refusal =
        (QuarantineRefusal){"it is nested too deeply", "simplify its expressions", model->span};
    return NULL;
}
