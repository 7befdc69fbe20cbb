/* Finding the input column that a name stands for, as far as the project declares it. */
#include "base/text.h"
#include "compile/warnings/lint_parts.h"
#include "resource/model.h"

/* CTEs that pass `*` on can name each other in circles, or many times over. */
enum { MOST_TABLES = 64 };

const SqlNode *lint_uncast(const SqlNode *item)
{
    const SqlNode *value = sql_unaliased(item);
    while (value->kind == AST_CAST ||
           (value->kind == AST_CALL && value->first && text_equal_any_case(value->text, "CAST")))
        value = sql_unaliased(value->first);
    return value;
}

const SqlNode *lint_item_named(const SqlNode *select, const char *name)
{
    SQL_CHILDREN(item, sql_child(select, AST_COLUMNS)) {
        if ((item->kind == AST_ALIAS && text_equal(item->text, name)) ||
            (item->kind == AST_NAME && text_equal(sql_name_last(item), name)))
            return item;
    }
    return NULL;
}

static const char *declared_type(const Lint *lint, const Ref *ref, const char *name)
{
    EACH(i, lint->model->inputs) {
        const Input *input = &lint->model->inputs.items[i];
        if (!text_equal(input->name, ref->name) || (!input->model && !input->source))
            continue;
        const Columns *columns =
            input->model ? &input->model->table_columns : &input->source->columns;
        EACH(j, *columns) {
            if (text_equal(columns->items[j].name, name))
                return columns->items[j].type;
        }
    }
    return NULL;
}

/* `alias` may be NULL, for all of them. */
static void add_tables(const Lint *lint, SqlNodes *tables, const SqlNode *select, const char *alias)
{
    const SqlNode *from = sql_child(select, AST_FROM);
    for (const SqlNode *part = from ? from->first : NULL; part; part = part->next) {
        const SqlNode *table = part->kind == AST_JOIN ? part->first : part;
        if (table->kind != AST_TABLE)
            continue;
        const Ref *ref = query_ref_at(&lint->model->query, table->first);
        const char *name = table->text ? table->text : ref ? ref->name : table->first->text;
        if (!alias || text_equal(alias, name))
            PUSH(lint->arena, *tables, table);
    }
}

bool lint_names_table(const Lint *lint, const SqlNode *select, const char *name)
{
    SqlNodes tables = {0};
    add_tables(lint, &tables, select, name);
    return tables.count > 0;
}

InputColumn lint_input_column(const Lint *lint, const SqlNode *select, const SqlNode *name)
{
    const char *column = sql_name_last(name);
    SqlNodes tables = {0};
    add_tables(lint, &tables, select, name->first ? name->text : NULL);
    for (size_t i = 0; i < tables.count && i < MOST_TABLES; i++) {
        const Ref *ref = query_ref_at(&lint->model->query, tables.items[i]->first);
        const SqlNode *query = sql_query_behind(tables.items[i]);
        const SqlNode *inner = query ? sql_first_select(query) : NULL;
        InputColumn found = {ref ? declared_type(lint, ref, column) : NULL,
                             inner ? lint_item_named(inner, column) : NULL};
        if (found.type || found.item)
            return found;
        if (inner && sql_child(sql_child(inner, AST_COLUMNS), AST_STAR))
            add_tables(lint, &tables, inner, NULL);
    }
    return (InputColumn){0};
}
