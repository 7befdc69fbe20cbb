#include "plan/changes/drift.h"

/* Other columns come from another query, so they do not count as other storage. */
static bool differs_in_storage(const Change *change)
{
    EACH(i, change->edits) {
        if (change->status != QUERY_CHANGED ||
            !table_difference_is_of_columns(&change->edits.items[i]))
            return true;
    }
    return change->changes_refresh || change->changes_row_policy;
}

Change drift_change(Arena *arena, const Manifest *manifest, const Catalog *catalog,
                    const Model *model)
{
    return change_of(arena, model,
                     model->pipeline->mode == MODE_DIRECT
                         ? baseline_in_place(arena, manifest, catalog, model)
                         : baseline_published(arena, catalog, model));
}

Strings drift_words(Arena *arena, const Change *change)
{
    bool is_direct = change->model->pipeline->mode == MODE_DIRECT;
    const Baseline *baseline = &change->baseline;
    Strings words = {0};
    if (baseline->is_missing ||
        (!is_direct && !change_is_edit(change) && (baseline->flaw || baseline->fault))) {
        PUSH(arena, words, "missing");
        return words;
    }
    if (baseline->is_unfinished)
        PUSH(arena, words, "unfinished");
    if (change->status == QUERY_CHANGED)
        PUSH(arena, words, "query");
    if (differs_in_storage(change))
        PUSH(arena, words, "storage");
    if (change->by_hand.count > 0)
        PUSH(arena, words, "altered");
    if (is_direct && words.count == 0 && change->status != QUERY_UNCHANGED)
        PUSH(arena, words, "unknown");
    return words;
}
