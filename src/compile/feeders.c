/* Several streams into one table: the models with `into`. */
#include "base/text.h"
#include "compile/codes.h"
#include "compile/compiler.h"
#include "resource/source_kind.h"
#include "sql/canonical.h"
#include "sql/parser.h"

static const char *why_unfit(const Input *target)
{
    if (target->source)
        return "a source";
    if (target->model->kind->is_triggered && target->model->kind->has_table)
        return NULL;
    return target->model->header ? target->model->kind->noun : NULL;
}

void feeder_find_table(Compiler *compiler, Model *model)
{
    const Value *name = value_at(model->header, "into");
    if (!value_is_valid(name))
        return;
    Input target = names_resolve(compiler, &(Ref){name->text, name->span, .name_span = name->span});
    const char *unfit = target.model || target.source ? why_unfit(&target) : NULL;
    if (unfit)
        diag_error(compiler->diags, CODE_BAD_FEEDER, name->span,
                   "'into' must name a table model with a driving input, and '%s' is %s%s",
                   name->text, target.source ? "" : "a ", unfit);
    if (unfit || !target.model || !target.model->header)
        return;
    Model *owner = (Model *)target.model;
    model->into = owner;
    model->relation = owner->relation;
    PUSH(compiler->arena, owner->feeders, model);
    models_sort(&owner->feeders);
}

Input feeder_edge(const Model *feeder)
{
    return (Input){feeder->into->name, .model = feeder->into, .kind = EDGE_REFERENCE,
                   .span = value_at(feeder->header, "into")->span};
}

static void check_column(Compiler *compiler, const Model *feeder, const Column *column,
                         const SqlNode *output)
{
    const Model *owner = feeder->into;
    const Column *wanted = columns_find(&owner->table_columns, column->name);
    if (!wanted) {
        Strings names = columns_names(&compiler->scratch, &owner->columns);
        diag_suggest(diag_error(compiler->diags, CODE_BAD_FEEDER, output->span,
                                "model '%s' fills the table of '%s', which has no column '%s'",
                                feeder->name, owner->name, column->name),
                     column->name, &names);
    } else if (wanted->kind != COLUMN_STORED) {
        diag_error(compiler->diags, CODE_BAD_FEEDER, output->span,
                   "model '%s' cannot fill '%s', which the table of '%s' works out itself",
                   feeder->name, column->name, owner->name);
    } else if (!sql_types_equal(wanted->type, column->type)) {
        diag_hint(diag_error(compiler->diags, CODE_BAD_FEEDER, output->span,
                             "column '%s' is %s in model '%s', but %s in '%s'", column->name,
                             column->type, feeder->name, wanted->type, owner->name),
                  "cast it to %s", wanted->type);
    }
}

static void check_columns(Compiler *compiler, const Model *feeder)
{
    const SqlNode *tree =
        query_parse(compiler->diags, &compiler->scratch, sql_parse_statement, feeder->query.text);
    const SqlNode *outputs = sql_child(sql_first_select(tree), AST_COLUMNS),
                  *output = outputs->first;
    size_t errors = compiler->diags->errors;
    for (size_t i = 0; output; i++, output = output->next)
        check_column(compiler, feeder, &feeder->columns.items[i], output);
    Strings missing = {0};
    EACH(i, feeder->into->columns) {
        if (!columns_find(&feeder->columns, feeder->into->columns.items[i].name))
            PUSH(&compiler->scratch, missing, feeder->into->columns.items[i].name);
    }
    if (missing.count > 0 && compiler->diags->errors == errors)
        diag_hint(
            diag_error(compiler->diags, CODE_BAD_FEEDER, feeder_edge(feeder).span,
                       "model '%s' fills the table of '%s', but does not select %s", feeder->name,
                       feeder->into->name, text_name_list(&compiler->scratch, &missing)),
            "select every column that '%s' selects, if only as a constant", feeder->into->name);
}

void feeder_resolve(Compiler *compiler, Model *feeder)
{
    const Model *owner = feeder->into;
    feeder->engine = owner->engine;
    feeder->order_by = owner->order_by;
    feeder->partition_by = owner->partition_by;
    feeder->written = owner->written;
    feeder->settings = owner->settings;
    feeder->stores_nothing = owner->stores_nothing;
    if (source_is_pulled(feeder->source) || source_is_pulled(owner->source))
        diag_hint(
            diag_error(
                compiler->diags, CODE_BAD_FEEDER, feeder_edge(feeder).span,
                "model '%s' cannot fill the table of '%s', since '%s' gets its rows on a schedule",
                feeder->name, owner->name,
                source_is_pulled(owner->source) ? owner->name : feeder->name),
            "give each its own table, and unite them in a view");
    if (!map_get(&compiler->unsound, feeder->name) && !map_get(&compiler->unsound, owner->name) &&
        owner->engine)
        check_columns(compiler, feeder);
}
