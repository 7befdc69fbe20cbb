#include "plan/preconditions/alterations.h"

#include "base/text.h"
#include "plan/codes.h"
#include "plan/cutover.h"

static const char *header_string(Arena *arena, const char *sql)
{
    return text_format(arena, "\"%s\"",
                       text_replace(arena, text_replace(arena, sql, "\\", "\\\\"), "\"", "\\\""));
}

/* What in a model's header would give its table the same, for the parts that have a key. */
static Strings header_entries(Arena *arena, const TableDiff *altered)
{
    Strings entries = {0}, settings = {0};
    EACH(i, *altered) {
        const TableDifference *difference = &altered->items[i];
        const char *value = difference->after;
        if (difference->part == PART_TTL)
            PUSH(arena, entries,
                 value ? text_format(arena, "ttl %s", header_string(arena, value))
                       : "retention false");
        if (difference->part == PART_SETTING)
            PUSH(arena, settings,
                 text_format(arena, "%s %s", difference->name,
                             !value           ? "default"
                             : *value == '\'' ? header_string(arena, value)
                                              : value));
    }
    if (settings.count > 0)
        PUSH(arena, entries,
             text_format(arena, "settings (%s)", strings_join(arena, &settings, ", ")));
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
        TablePart part = altered->items[i].part;
        bool is_of_columns = table_difference_is_of_columns(&altered->items[i]);
        has_columns |= is_of_columns;
        has_others |= !is_of_columns && part != PART_TTL && part != PART_SETTING;
    }
    Strings entries = header_entries(arena, altered), parts = {0};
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
