#include "plan/drift.h"

#include "plan/planner.h"
#include "plan/published.h"
#include "plan/staging.h"

/* Other columns come from another query, so they do not count as other storage. */
static bool differs_in_storage(Arena *arena, const Model *model, const Relation *table,
                               const Change *change)
{
    size_t lines = change->schema_diff.count;
    return lines > 0 &&
           (change->status != SQL_CHANGED || lines > change_column_diff(arena, model, table).count);
}

/* `live` is NULL if the model is missing. */
static Strings words_for(Arena *arena, const Model *model, const Relation *live,
                         const Change *change)
{
    Strings words = {0};
    if (!live) {
        PUSH(arena, words, "missing");
        return words;
    }
    if (change->is_unfinished)
        PUSH(arena, words, "unfinished");
    if (change->status == SQL_CHANGED)
        PUSH(arena, words, "query");
    if (differs_in_storage(arena, model, live, change))
        PUSH(arena, words, "storage");
    return words;
}

Strings drift_of(Arena *arena, const Manifest *manifest, const Catalog *catalog, const Model *model)
{
    if (model->pipeline->mode == MODE_VIRTUAL) {
        Candidate candidate = {.model = model};
        candidate_compare(arena, catalog, &candidate);
        bool is_missing = candidate.type == CHANGE_CREATE || candidate.fault;
        return words_for(arena, model, is_missing ? NULL : candidate.published, &candidate.change);
    }
    Plan plan = {arena, manifest, manifest, .catalog = catalog};
    PlanEntry entry = {model, .change = change_of(&plan, model),
                       .live = catalog_relation(catalog, model->relation)};
    change_describe(&plan, &entry);
    bool lacks_view = model->view && !catalog_relation(catalog, model->view);
    Strings words = words_for(arena, model, lacks_view ? NULL : entry.live, &entry.change);
    if (words.count == 0 && entry.change.status != SQL_UNCHANGED)
        PUSH(arena, words, "unknown");
    return words;
}
