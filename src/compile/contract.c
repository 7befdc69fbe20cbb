/* What a model's query must be: one SELECT of typed, named columns that reads only refs. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "resource/codes.h"
#include "sql/functions.h"
#include "sql/parser.h"

#include <string.h>

/* `::` binds tighter than any operator, so `a + b::T` casts only b. */
static bool ends_in_cast(const SqlNode *expression)
{
    while (expression->kind == AST_OPERATOR && expression->first)
        expression = sql_last_child(expression);
    return expression->kind == AST_CAST;
}

static void report_untyped(Compiler *compiler, const SqlNode *expression, const char *alias)
{
    Arena *arena = compiler->arena;
    const char *name = expression->kind == AST_NAME ? sql_name_last(expression) : NULL;
    const char *shown = alias ? alias : name;
    Diag *diag = diag_error(compiler->diags, CODE_UNTYPED_COLUMN, expression->span,
                            "%s has no declared type",
                            shown ? text_format(arena, "column '%s'", shown) : "this column");
    if (ends_in_cast(expression))
        diag_hint(diag, "the cast covers only the last operand; write (...)::Type AS %s",
                  shown ? shown : "name");
    else
        diag_hint(diag, "write %s::Type AS %s, or CAST(... AS Type) AS %s",
                  name ? span_text(arena, expression->span) : "(...)", shown ? shown : "name",
                  shown ? shown : "name");
}

/* False if the column's name or type is not known. */
static bool read_column(Compiler *compiler, Model *model, const SqlNode *item, Map *seen)
{
    Diags *diags = compiler->diags;
    const SqlNode *expression = sql_unaliased(item);
    const char *alias = item->kind == AST_ALIAS ? item->text : NULL;
    if (expression->kind == AST_STAR) {
        Diag *diag =
            diag_error(diags, CODE_UNTYPED_COLUMN, item->span,
                       "a model lists its columns; '*' can stand only in a CTE or subquery");
        diag_hint(diag, "write each as expression::Type AS name");
        return false;
    }
    size_t errors = diags->errors;
    const SqlNode *type = sql_cast_type(diags, expression);
    if (!type && diags->errors == errors)
        report_untyped(compiler, expression, alias);
    if (type && !alias)
        diag_hint(diag_error(diags, CODE_UNTYPED_COLUMN, item->span, "this column has no name"),
                  "add AS %s",
                  expression->first->kind == AST_NAME ? sql_name_last(expression->first) : "name");
    if (!type || !alias)
        return false;

    const SqlNode *earlier = map_get(seen, alias);
    if (earlier)
        diag_note(diag_error(diags, CODE_DUPLICATE_COLUMN, item->span,
                             "model '%s' has two columns '%s'", model->name, alias),
                  earlier->span, "the other one is here");
    map_put(seen, alias, item);
    Column column = {text_copy(compiler->arena, alias),
                     .type = span_text(compiler->arena, type->span)};
    PUSH(compiler->arena, model->columns, column);
    return !earlier;
}

static bool read_columns(Compiler *compiler, Model *model, const SqlNode *select)
{
    const SqlNode *columns = sql_child(select, AST_COLUMNS);
    model->columns.capacity = sql_child_count(columns);
    model->columns.items = NEW_ARRAY(compiler->arena, Column, model->columns.capacity);
    Map seen = {.arena = &compiler->scratch};
    bool is_sound = true;
    SQL_CHILDREN(item, columns)
        is_sound &= read_column(compiler, model, item, &seen);
    return is_sound;
}

static void report_plain_table(Compiler *compiler, const SqlNode *table)
{
    const char *name = sql_name_last(table);
    const char *bare = strstr(name, "__") ? strstr(name, "__") + 2 : name;
    Input input = manifest_input(compiler->manifest, name);
    if (!input.source && !input.model)
        input = manifest_input(compiler->manifest, bare);
    Diag *diag = diag_error(compiler->diags, CODE_PLAIN_TABLE, table->span,
                            "'%s' is a plain table name; a model reads only refs and its own CTEs",
                            span_text(compiler->arena, table->span));
    if (input.source || input.model)
        diag_hint(diag, "write %s(\"%s\")", input.source ? "__source" : "__ref", input.name);
    else
        diag_hint(diag, "declare the table as a stream_table source and read it with a ref");
}

static bool aggregates(const SqlNode *node)
{
    if (node->kind != AST_CALL || node->parent->kind == AST_TABLE)
        return node->kind == AST_GROUP_BY || node->kind == AST_OVER;
    return sql_is_aggregate_function(node->text) ||
           text_equal_any_case(node->text, "finalizeAggregation") ||
           text_equal_any_case(node->text, "initializeAggregation");
}

/* The rules that hold at any depth. False if the query reads a table by its name. */
static bool check_nodes(Compiler *compiler, Model *model, const SqlNode *tree)
{
    bool reads_only_refs = true, is_table = model->kind->is_triggered;
    SQL_WALK(node, tree) {
        model->is_aggregate |= is_table && !model->is_aggregate && aggregates(node);
        if (node->kind == AST_PREWHERE && is_table)
            diag_hint(diag_error(compiler->diags, CODE_QUERY_SHAPE, node->span,
                                 "a table model cannot use PREWHERE, because its materialized view "
                                 "reads inserted blocks and not a table"),
                      "use WHERE");
        if (node->kind == AST_CTE)
            PUSH(compiler->arena, model->ctes, text_copy(compiler->arena, node->text));
        if (node->kind == AST_FORMAT)
            diag_error(compiler->diags, CODE_QUERY_SHAPE, node->span,
                       "a model cannot have FORMAT or INTO OUTFILE");
        if (node->kind == AST_TABLE && node->first->kind == AST_NAME &&
            !sql_find_cte(node->first)) {
            report_plain_table(compiler, node->first);
            reads_only_refs = false;
        }
    }
    return reads_only_refs;
}

static void check_ref_kinds(Compiler *compiler, const Model *model)
{
    Map first_refs = {.arena = &compiler->scratch};
    const Ref *driving = NULL;
    EACH(i, model->query.refs) {
        const Ref *ref = &model->query.refs.items[i], *first = map_get(&first_refs, ref->name);
        if (!first)
            map_put(&first_refs, ref->name, ref);
        if (!model->kind->is_triggered) {
            if (ref->kind != (ref->is_lookup ? EDGE_REFERENCE : EDGE_DRIVING))
                diag_hint(diag_error(compiler->diags, CODE_BAD_REF, ref->span,
                                     "the refs of a %s have no ref_type", model->kind->noun),
                          "write __ref(\"%s\")", ref->name);
        } else if (first && first->kind != ref->kind) {
            diag_note(diag_error(compiler->diags, CODE_DRIVING_INPUT, ref->span,
                                 "the refs to '%s' disagree about its ref_type", ref->name),
                      first->span, "the first one is here");
        } else if (!first && ref->kind == EDGE_DRIVING && driving) {
            Diag *diag = diag_error(compiler->diags, CODE_DRIVING_INPUT, ref->span,
                                    "model '%s' has two driving inputs, '%s' and '%s'", model->name,
                                    driving->name, ref->name);
            diag_hint(diag,
                      "only one input can trigger a table; mark the other as a side input: "
                      "__ref(\"%s\", ref_type=\"reference\"). For the rows of both, give the "
                      "second a model with 'into'",
                      ref->name);
        } else if (ref->kind == EDGE_DRIVING && !driving) {
            driving = ref;
        }
    }
}

static void check_is_driven(Compiler *compiler, const Model *model, const SqlNode *select)
{
    EACH(i, model->query.refs) {
        if (model->query.refs.items[i].kind == EDGE_DRIVING)
            return;
    }
    const SqlNode *from = sql_child(select, AST_FROM);
    Diag *diag = diag_error(compiler->diags, CODE_DRIVING_INPUT, from ? from->span : model->span,
                            "model '%s' has no driving input", model->name);
    diag_hint(diag, "read one __source(...) or __ref(...) without a ref_type; or give the model a "
                    "'refresh', or say 'kind view'");
}

static bool is_outermost(const SqlNode *clause)
{
    const SqlNode *scope = clause->parent;
    while (scope && (scope->kind == AST_SELECT || scope->kind == AST_QUERY))
        scope = scope->parent;
    return !scope;
}

/* A name alone turns a setting on, and DEFAULT sets nothing. */
static void read_query_settings(Arena *arena, Model *model, const SqlNode *tree)
{
    SQL_WALK(node, tree) {
        const SqlNode *value = node->first;
        if (node->kind != AST_SETTING || (value && text_equal(value->text, "DEFAULT")))
            continue;
        const char *text = !value                      ? "1"
                           : value->kind == AST_STRING ? text_copy(arena, value->text)
                                                       : span_text(arena, value->span);
        PUSH(arena, model->query_settings,
             (QuerySetting){text_copy(arena, node->text), text, node->span,
                            is_outermost(node->parent)});
    }
}

bool contract_check(Compiler *compiler, Model *model, const SqlNode *tree)
{
    const SqlNode *select = sql_first_select(tree), *last = sql_last_child(tree);
    query_place_refs(compiler->diags, &model->query, tree);
    bool reads_only_refs = check_nodes(compiler, model, tree);
    check_ref_kinds(compiler, model);
    if (model->kind->is_triggered && reads_only_refs && !model->query.has_bad_refs)
        check_is_driven(compiler, model, select);

    for (const SqlNode *query = select->parent; query; query = query->parent) {
        const SqlNode *combiner = sql_child(query, AST_SET_OPERATOR);
        if (!combiner)
            continue;
        Diag *diag = diag_error(compiler->diags, CODE_QUERY_SHAPE, combiner->span,
                                "a model cannot have %s at its top level", combiner->text);
        diag_hint(diag, "put it in a CTE, and select the typed columns from that");
        return false;
    }
    last = last->kind == AST_SELECT && !last->is_parenthesised ? sql_last_child(last) : last;
    model->ends_in_settings = last->kind == AST_SETTINGS && last->span.end == model->query.text.end;
    read_query_settings(compiler->arena, model, tree);
    return read_columns(compiler, model, select);
}
