#include "compile/table_draft.h"

#include "base/text.h"
#include "compile/codes.h"
#include "sql/lexer.h"
#include "sql/parser.h"

Diag *table_report_no_column(TableDraft *table, Span span, const char *name, const char *user)
{
    Compiler *compiler = table->compiler;
    Diag *diag =
        diag_error(compiler->diags, CODE_NOT_AN_OUTPUT, span,
                   "model '%s' has no column '%s', which %s uses", table->model->name, name, user);
    diag_suggest_key(compiler->diags, diag, name, &table->columns);
    return diag;
}

void table_blame_model(const TableDraft *table, Diag *diag, const char *way_out)
{
    if (diag->span.document == table->model->span.document)
        return;
    diag_note(diag, diag->span, "it is inherited from here");
    diag->span = table->model->span;
    diag_hint(diag, "%s", way_out);
}

/* `a.b` is a field of the column a, or a column with a dot in its name. */
static bool is_column(TableDraft *table, const SqlNode *name)
{
    Buf dotted = {.arena = &table->compiler->scratch};
    buf_add(&dotted, name->text);
    SQL_CHILDREN(part, name)
        buf_printf(&dotted, ".%s", part->text);
    return map_get(&table->columns, name->text) || map_get(&table->columns, buf_text(&dotted));
}

void table_check_names(TableDraft *table, const SqlNode *expression, const char *user)
{
    Compiler *compiler = table->compiler;
    SQL_WALK(node, expression) {
        if (node->kind == AST_CALL &&
            (text_equal(node->text, "__ref") || text_equal(node->text, "__source")))
            diag_hint(diag_error(compiler->diags, CODE_BAD_DERIVED_COLUMN, node->span,
                                 "%s cannot read another model", user),
                      "select the value in the query of '%s'", table->model->name);
    }
    SqlNodes names = expression && table->has_columns
                         ? sql_column_names(&compiler->scratch, expression)
                         : (SqlNodes){0};
    EACH(i, names) {
        Span span = names.items[i]->span;
        if (!is_column(table, names.items[i]))
            table_blame_model(
                table, table_report_no_column(table, span, span_text(compiler->arena, span), user),
                "give the model its own 'ttl', or 'retention false' to keep its rows");
    }
}

Span table_read_expression(TableDraft *table, SqlNode *(*parse)(Diags *, Span), Span text,
                           const char *user)
{
    Compiler *compiler = table->compiler;
    table_check_names(table, query_parse(compiler->diags, &compiler->scratch, parse, text), user);
    return query_trim(text);
}

static void add_keys(TableDraft *table, Spans *keys, Span text, const char *user)
{
    SqlLexer lexer = sql_lexer(text);
    for (int depth = 0;;) {
        SqlToken token = sql_scan_significant(&lexer);
        depth += sql_token_is(token, "(") || sql_token_is(token, "[");
        depth -= sql_token_is(token, ")") || sql_token_is(token, "]");
        bool is_last = token.kind == TOKEN_END;
        if (!is_last && !(depth == 0 && sql_token_is(token, ",")))
            continue;
        Span key = {text.document, text.start, is_last ? text.end : token.span.start};
        PUSH(table->compiler->arena, *keys,
             table_read_expression(table, sql_parse_sort_key, key, user));
        if (is_last)
            return;
        text.start = token.span.end;
    }
}

Spans table_read_keys(TableDraft *table, const Value *list, const char *user)
{
    Spans keys = {0};
    for (size_t i = 0; list && i < list->entries.count; i++) {
        const Value *item = list->entries.items[i].value;
        if (value_is_valid(item))
            add_keys(table, &keys, value_source(table->compiler->arena, item), user);
    }
    return keys;
}
