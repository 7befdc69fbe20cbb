/* In most databases a name in WHERE is the input's column. In ClickHouse it is the output of that
 * name, if there is one. */
#include "base/text.h"
#include "compile/warnings/lint.h"
#include "compile/warnings/lint_parts.h"

static bool keeps_value(const SqlNode *call)
{
    static const char *const prefixes[] = {"toInt",      "toUInt",           "toFloat",
                                           "toNullable", "toLowCardinality", "materialize"};
    if (call->kind != AST_CALL || !call->first || call->first->next ||
        text_starts_with(call->text, "toInterval"))
        return false;
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        if (text_starts_with(call->text, prefixes[i]))
            return true;
    }
    return false;
}

/* Whether the output is the column of its own name, but for its type. */
static bool repeats_column(const SqlNode *item)
{
    const SqlNode *value = lint_uncast(item);
    while (keeps_value(value))
        value = lint_uncast(value->first);
    return value->kind == AST_NAME && text_equal(sql_name_last(value), item->text);
}

/* An input without a schema shows that it has the column only by the output's reading it. */
static bool hides_column(const Lint *lint, const SqlNode *select, const SqlNode *item,
                         const SqlNode *name)
{
    SqlNodes read = sql_column_names(lint->arena, item);
    EACH(i, read) {
        const SqlNode *used = read.items[i];
        bool is_field = used->first && !lint_names_table(lint, select, used->text);
        if (text_equal(is_field ? used->text : sql_name_last(used), item->text))
            return true;
    }
    InputColumn column = lint_input_column(lint, select, name);
    return column.type || column.item;
}

static void check_filter(const Lint *lint, const SqlNode *filter)
{
    const SqlNode *select = filter->parent;
    Map seen = {.arena = lint->arena};
    SqlNodes names = sql_column_names(lint->arena, filter);
    EACH(i, names) {
        const SqlNode *name = names.items[i];
        if (name->first || map_get(&seen, name->text))
            continue;
        map_put(&seen, name->text, name);
        const SqlNode *item = lint_item_named(select, name->text);
        if (!item || item->kind != AST_ALIAS || repeats_column(item) ||
            !hides_column(lint, select, item, name))
            continue;
        Diag *diag = diag_warning(lint->diags, CODE_ALIAS_HIDES_COLUMN, name->span,
                                  "'%s' in the %s of model '%s' is the output of that name, not "
                                  "the input's column",
                                  name->text, filter->text, lint->model->name);
        diag_note(diag, item->span, "this is what it stands for");
        diag_hint(diag,
                  "to filter on the column, give its table an alias and write t.%s; to filter on "
                  "the output, give that another name",
                  name->text);
    }
}

void lint_aliases(const Lint *lint)
{
    EACH(i, lint->model->query_settings) {
        const QuerySetting *setting = &lint->model->query_settings.items[i];
        if (text_equal(setting->name, "prefer_column_name_to_alias") &&
            setting_values_equal(setting->value, "1"))
            return;
    }
    SQL_WALK(node, lint->query) {
        if ((node->kind == AST_WHERE || node->kind == AST_PREWHERE) &&
            node->parent->kind == AST_SELECT)
            check_filter(lint, node);
    }
}
