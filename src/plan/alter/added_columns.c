#include "plan/alter/added_columns.h"

#include "base/text.h"
#include "resource/render.h"
#include "schema/table_alter.h"
#include "sql/canonical.h"
#include "sql/function_names.h"
#include "sql/functions.h"
#include "sql/parser.h"

#include <string.h>

static bool is_addition(const TableDifference *edit)
{
    return edit->part == PART_COLUMN && !edit->before;
}

static bool is_added(const Change *change, const char *column)
{
    EACH(i, change->edits) {
        if (is_addition(&change->edits.items[i]) && text_equal(change->edits.items[i].name, column))
            return true;
    }
    return false;
}

static bool has_word(const SqlNode *node, const char *word)
{
    return node->text && strstr(node->text, word);
}

/* Whether which rows come out depends on the select list as a whole. */
static bool depends_on_outputs(const SqlNode *query)
{
    const SqlNode *select = sql_first_select(query);
    if (sql_child(query, AST_SET_OPERATOR) || select->parent != query)
        return true;
    SQL_CHILDREN(clause, select) {
        if (clause->kind == AST_DISTINCT || clause->kind == AST_ORDER_BY ||
            clause->kind == AST_LIMIT_BY ||
            (clause->kind == AST_GROUP_BY && !text_equal(clause->text, "GROUP BY")))
            return true;
        SQL_CHILDREN(key, clause) {
            if (clause->kind == AST_GROUP_BY && key->kind == AST_NUMBER)
                return true;
        }
    }
    return false;
}

/* An output can multiply rows, fold them, or hide a column of the input from the other outputs. */
static bool may_change_rows(const SqlNode *output, const SqlNode *old_query)
{
    bool is_grouped = sql_child(sql_first_select(old_query), AST_GROUP_BY);
    SQL_WALK(node, output) {
        if (node->kind == AST_ALIAS && sql_mentions(old_query, node->text))
            return true;
        if (sql_calls_array_join(node) ||
            (node->kind == AST_CALL && !is_grouped && sql_is_aggregate_function(node->text)))
            return true;
    }
    return false;
}

/* Takes the added outputs out of the tree. False if one of them may change the rows. */
static bool remove_added(const Change *change, SqlNode *query, const SqlNode *old_query)
{
    SqlNode *outputs = (SqlNode *)sql_child(sql_first_select(query), AST_COLUMNS);
    SqlNode *output = outputs->first;
    outputs->first = outputs->last = NULL;
    for (SqlNode *next; output; output = next) {
        next = output->next;
        output->next = NULL;
        if (output->kind != AST_ALIAS || !is_added(change, output->text))
            sql_append(outputs, output);
        else if (may_change_rows(output, old_query))
            return false;
    }
    return outputs->first != NULL;
}

/* Under quarantine, a new column can send a row to the dead letters. */
bool change_only_adds_columns(Arena *arena, const Change *change)
{
    const Baseline *baseline = &change->baseline;
    if (change->status != QUERY_CHANGED || change->model->quarantine || change->changes_refresh ||
        change->changes_row_policy || change->by_hand.count > 0 || !baseline_is_sound(baseline) ||
        change_column_in_use(change))
        return false;
    EACH(i, change->edits) {
        if (!is_addition(&change->edits.items[i]) &&
            !table_difference_is_alterable(&change->edits.items[i]))
            return false;
    }
    const SqlNode *old = sql_try_parse(arena, sql_parse_statement, baseline->sql);
    SqlNode *new = sql_try_parse(arena, sql_parse_statement, sql_text(change->sql));
    return old && new && !depends_on_outputs(old) && remove_added(change, new, old) &&
           text_equal(sql_canonical(arena, old), sql_canonical(arena, new));
}

bool model_ignores_added_columns(Arena *arena, const Model *reader, const Change *change)
{
    if (change->status == QUERY_UNCHANGED)
        return true;
    const SqlNode *query = sql_try_parse(arena, sql_parse_statement,
                                         sql_text(render_query(&(Render){.arena = arena}, reader)));
    SQL_WALK(node, query) {
        bool is_count = node->kind == AST_STAR && node->parent->kind == AST_CALL &&
                        text_equal_any_case(node->parent->text, "count");
        if ((node->kind == AST_STAR && !is_count) ||
            (node->kind == AST_JOIN && has_word(node, "NATURAL")))
            return false;
    }
    EACH(i, change->edits) {
        if (is_addition(&change->edits.items[i]) &&
            sql_mentions(query, change->edits.items[i].name))
            return false;
    }
    return query != NULL;
}
