#include "plan/preconditions/alterations.h"

#include "base/text.h"
#include "plan/codes.h"
#include "plan/cutover.h"

static const char *header_string(Arena *arena, const char *sql)
{
    return text_format(arena, "\"%s\"",
                       text_replace(arena, text_replace(arena, sql, "\\", "\\\\"), "\"", "\\\""));
}

/* "codec "ZSTD(3)"" and the like, for a column's entry; NULL if the difference is in no such key.
 */
static const char *column_entry(Arena *arena, const TableDifference *difference,
                                const Relation *table)
{
    const char *value = difference->after;
    const Column *column = relation_column(table, difference->name);
    if (table_difference_is_of_derived(difference))
        return text_format(arena, "type %s, %s %s", header_string(arena, column->type),
                           column_kind_keys[column->kind],
                           header_string(arena, column->default_sql));
    if (difference->part == PART_COLUMN_COMMENT)
        return text_format(arena, "description %s", value);
    if (difference->part != PART_COLUMN_CODEC && difference->part != PART_COLUMN_TTL)
        return NULL;
    return text_format(arena, "%s %s", difference->part == PART_COLUMN_TTL ? "ttl" : "codec",
                       header_string(arena, value));
}

/* What in a model's header would give its table the same, or NULL. */
static const char *header_entry(Arena *arena, const TableDifference *difference,
                                const Relation *table)
{
    const char *name = difference->name, *value = difference->after;
    if (difference->part == PART_SETTING)
        return text_format(arena, "%s %s", name,
                           !value           ? "default"
                           : *value == '\'' ? header_string(arena, value)
                                            : value);
    if (!value)
        return difference->part == PART_TTL ? "retention false" : NULL;
    if (difference->part == PART_TTL || difference->part == PART_SAMPLE_BY)
        return text_format(arena, "%s %s", difference->part == PART_TTL ? "ttl" : "sample_by",
                           header_string(arena, value));
    if (difference->part == PART_INDEX || difference->part == PART_PROJECTION)
        return text_format(arena, "%s %s", name, header_string(arena, value));
    const char *keys = name ? column_entry(arena, difference, table) : NULL;
    return keys ? text_format(arena, "%s (%s)", name, keys) : NULL;
}

/* The header's mapping that holds such entries, or NULL for the header itself. */
static const char *mapping_of(TablePart part)
{
    return part == PART_SETTING          ? "settings"
           : part == PART_INDEX          ? "indexes"
           : part == PART_PROJECTION     ? "projections"
           : part <= PART_COLUMN_COMMENT ? "columns"
                                         : NULL;
}

static Strings header_entries(Arena *arena, const Change *change)
{
    static const char *const mappings[] = {NULL, "settings", "columns", "indexes", "projections"};
    Strings entries = {0};
    for (size_t i = 0; i < COUNT(mappings); i++) {
        Strings inner = {0};
        EACH(j, change->by_hand) {
            const TableDifference *difference = &change->by_hand.items[j];
            const char *entry = header_entry(arena, difference, change->baseline.table);
            if (entry && text_equal(mapping_of(difference->part), mappings[i]))
                PUSH(arena, inner, entry);
        }
        const char *text = strings_join(arena, &inner, ", ");
        if (inner.count > 0)
            PUSH(arena, entries,
                 mappings[i] ? text_format(arena, "%s (%s)", mappings[i], text) : text);
    }
    return entries;
}

/* For a user whose --changed would rebuild the table. Reconciling a model that has an edit of its
 * own would pass that edit off as built. */
static const char *reconciling_advice(const Plan *plan, const Change *change)
{
    if (!plan->cutover->replaces_in_place || change_is_edit(change) ||
        plan->catalog->alters_storage)
        return "";
    return text_format(
        plan->arena,
        ", and run 'stb reconcile --select %s --apply' so that --changed takes it as built",
        change->model->name);
}

static const char *keeping_hint(const Plan *plan, const Change *change)
{
    Arena *arena = plan->arena;
    const TableDiff *altered = &change->by_hand;
    bool has_columns = false, has_others = false;
    EACH(i, *altered) {
        bool has_key = header_entry(arena, &altered->items[i], change->baseline.table) != NULL;
        bool is_of_columns = table_difference_is_of_columns(&altered->items[i]);
        has_columns |= is_of_columns && !has_key;
        has_others |= !is_of_columns && !has_key;
    }
    Strings entries = header_entries(arena, change), parts = {0};
    if (entries.count > 0)
        PUSH(arena, parts,
             text_format(arena, "put %s in the model's header%s",
                         strings_join(arena, &entries, ", "), reconciling_advice(plan, change)));
    if (has_columns)
        PUSH(arena, parts, "have the model's query select those columns");
    const char *repeating = parts.count
                                ? "repeat the other changes after each rebuild"
                                : "repeat it after each rebuild, since no header key declares it";
    if (has_others)
        PUSH(arena, parts, repeating);
    return text_format(arena, "to keep it, %s", strings_join(arena, &parts, "; "));
}

static const char *fate_of(const Plan *plan, const Change *change)
{
    if (plan->entry_of[change->model->index])
        return plan->cutover->words.alterations_go;
    for (size_t i = 0; plan_altered(plan, change->model) && i < change->by_hand.count; i++) {
        if (table_diff_find(&change->edits, &change->by_hand.items[i]))
            return "this build alters the same, as the project now says";
    }
    return plan->cutover->words.alterations_stay;
}

void alterations_warn(Plan *plan)
{
    EACH(i, plan->project->models) {
        const Change *change = plan->compared[i];
        if (!change || change->by_hand.count == 0)
            continue;
        Strings lines = table_diff_lines(plan->arena, &change->by_hand);
        plan_warn(plan, change->model, CODE_ALTERED_BY_HAND, change->model->relation,
                  "'%s' has been altered by hand (%s); %s", change->baseline.table->name,
                  strings_join(plan->arena, &lines, "; "), fate_of(plan, change))
            ->hint = keeping_hint(plan, change);
    }
}
