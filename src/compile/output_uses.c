#include "compile/output_uses.h"

#include "base/text.h"
#include "sql/function_names.h"

#define RENAME "give the output another name, or write the table's alias before the column"
#define SPELL_OUT "move the shared expression into a CTE, and read it from there"

OutputList output_list_read(Arena *arena, const SqlNode *select)
{
    OutputList outputs = {arena, select, .by_name.arena = arena};
    SQL_CHILDREN(item, sql_child(select, AST_COLUMNS))
        PUSH(arena, outputs.items, item);
    EACH(i, outputs.items)
        map_put(&outputs.by_name, outputs.items.items[i]->text, &outputs.items.items[i]);
    return outputs;
}

static bool is_inside(const SqlNode *node, const SqlNode *outer)
{
    return node->span.start >= outer->span.start && node->span.end <= outer->span.end;
}

static bool is_table_name(const SqlNode *select, const char *name)
{
    const SqlNode *from = sql_child(select, AST_FROM);
    for (const SqlNode *part = from ? from->first : NULL; part; part = part->next) {
        const SqlNode *table = part->kind == AST_JOIN ? part->first : part;
        if (table->kind == AST_TABLE &&
            text_equal(table->text ? table->text : table->first->text, name))
            return true;
    }
    return false;
}

OutputUses output_uses_in(const OutputList *outputs, const SqlNode *expression)
{
    OutputUses uses = {0};
    SqlNodes names = sql_column_names(outputs->arena, expression);
    EACH(i, names) {
        const SqlNode *name = names.items[i], **item = map_get(&outputs->by_name, name->text);
        if (item && !is_inside(name, *item) &&
            !(name->first && is_table_name(outputs->select, name->text)))
            PUSH(outputs->arena, uses, (OutputUse){name, (size_t)(item - outputs->items.items)});
    }
    return uses;
}

static bool hinder(const OutputList *outputs, QuarantineRefusal *refusal, const SqlNode *name,
                   const char *where, const char *remedy)
{
    *refusal = (QuarantineRefusal){
        text_format(outputs->arena, "its output '%s' is used %s", name->text, where), remedy,
        name->span};
    return false;
}

/* An expression under WITH that only one output reads is as good as a part of that output. */
static bool is_read_only_by(const OutputList *outputs, const SqlNode *named, const SqlNode *item)
{
    SqlNodes names = sql_column_names(outputs->arena, outputs->select);
    EACH(i, names) {
        if (text_equal(names.items[i]->text, named->text) && !is_inside(names.items[i], item))
            return false;
    }
    return true;
}

/* The AST_ALIAS around `node` other than the output's own, or NULL. */
static const SqlNode *naming(const SqlNode *node)
{
    const SqlNode *alias = sql_ancestor(node, AST_ALIAS);
    return alias && alias->parent->kind != AST_COLUMNS ? alias : NULL;
}

static bool has_array_join(const SqlNode *expression)
{
    SQL_WALK(node, expression) {
        if (sql_calls_array_join(node))
            return true;
    }
    return false;
}

static bool prefers_columns(const SqlNode *select)
{
    while (select->parent)
        select = select->parent;
    SQL_WALK(node, select) {
        if (node->kind == AST_SETTING && text_equal(node->text, "prefer_column_name_to_alias"))
            return true;
    }
    return false;
}

/* `part` is an item of the select list, or any other clause. */
static bool check_part(const OutputList *outputs, const SqlNode *part, QuarantineRefusal *refusal)
{
    OutputUses uses = output_uses_in(outputs, part);
    EACH(i, uses) {
        const SqlNode *name = uses.items[i].name, *alias = naming(name);
        bool is_own = part->kind == AST_WITH && alias && alias->parent == part &&
                      is_read_only_by(outputs, alias, outputs->items.items[uses.items[i].column]);
        /* The tables of FROM, and the columns of USING, are never outputs. */
        if (is_own || name->parent->kind == AST_TABLE || name->parent->kind == AST_USING)
            continue;
        if (part->kind != AST_ALIAS && part->kind != AST_WHERE)
            return hinder(outputs, refusal, name,
                          text_format(outputs->arena, "in %s",
                                      part->kind == AST_FROM ? "a JOIN" : part->text),
                          RENAME);
        if (alias)
            return hinder(outputs, refusal, name, "in an expression that has a name of its own",
                          SPELL_OUT);
        if (name->first)
            return hinder(outputs, refusal, name, "with a field after it", SPELL_OUT);
        if (has_array_join(part))
            return hinder(outputs, refusal, name, "together with arrayJoin", SPELL_OUT);
        if (prefers_columns(outputs->select))
            return hinder(outputs, refusal, name, "under prefer_column_name_to_alias", RENAME);
    }
    return true;
}

/* Settles the outputs that need only settled ones, until none is left or the rest wait in a ring.
 */
static bool check_order(const OutputList *outputs, QuarantineRefusal *refusal)
{
    size_t count = outputs->items.count;
    bool *is_settled = NEW_ARRAY(outputs->arena, bool, count);
    OutputUses *uses = NEW_ARRAY(outputs->arena, OutputUses, count);
    for (size_t i = 0; i < count; i++)
        uses[i] = output_uses_in(outputs, outputs->items.items[i]);
    const SqlNode *waiting = NULL;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        waiting = NULL;
        for (size_t i = 0; i < count; i++) {
            const SqlNode *needed = NULL;
            EACH(j, uses[i])
                needed = is_settled[uses[i].items[j].column] ? needed : uses[i].items[j].name;
            has_moved |= !needed && !is_settled[i];
            is_settled[i] = !needed;
            waiting = waiting ? waiting : needed;
        }
    }
    return !waiting ||
           hinder(outputs, refusal, waiting, "by an output that it needs in turn", RENAME);
}

bool output_uses_can_be_redirected(const OutputList *outputs, QuarantineRefusal *refusal)
{
    SQL_CHILDREN(clause, outputs->select) {
        bool has_names = clause->kind != AST_COLUMNS && clause->kind != AST_SETTINGS;
        if (has_names && !check_part(outputs, clause, refusal))
            return false;
    }
    EACH(i, outputs->items) {
        if (!check_part(outputs, outputs->items.items[i], refusal))
            return false;
    }
    return check_order(outputs, refusal);
}
