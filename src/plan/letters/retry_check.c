#include "plan/letters/retry_check.h"

#include "base/hash.h"
#include "base/text.h"
#include "catalog/ledger.h"
#include "plan/changes/change.h"
#include "plan/letters/codes.h"

static bool has_query_of_file(const Catalog *catalog, const Manifest *manifest, const Model *model,
                              const FedVersion *version)
{
    Arena *arena = catalog->arena;
    Baseline baseline = {0};
    const ObjectRecord *record = map_get(&catalog->ledger->objects, version->view->name);
    if (!version->state)
        baseline = baseline_in_place(arena, manifest, catalog, model);
    else if (record && *record->query)
        baseline = (Baseline){.sql = record->query, .hash = hash_text(arena, record->query)};
    return change_of(arena, model, baseline).status != QUERY_CHANGED;
}

static void warn_of_edit(Diags *diags, const Catalog *catalog, const Manifest *manifest,
                         const ModelRetry *retry)
{
    const Model *model = retry->model;
    EACH(i, retry->versions) {
        const FedVersion *version = &retry->versions.items[i];
        if (version->decides && has_query_of_file(catalog, manifest, model, version))
            return;
    }
    Diag *diag = diag_warning(diags, CODE_RETRY_IS_NOT_OF_FILE, NOWHERE,
                              "%s has an edit that is not live, and a retry runs the live query",
                              model->path);
    if (retry->versions.items[0].state)
        diag_hint(diag, "'stb build' stages the edit and replays these rows; promote that, and "
                        "retry again to clear their letters");
    else
        diag_hint(diag, "apply it with 'stb build --changed --no-replay', and retry again");
}

bool row_retry_review_models(Diags *diags, const RowRetry *retry, const Manifest *manifest,
                             bool is_selected)
{
    size_t errors = diags->errors;
    EACH(i, retry->models) {
        const ModelRetry *model = retry->models.items[i];
        if (!model->obstacle) {
            warn_of_edit(diags, retry->catalog, manifest, model);
            continue;
        }
        Diag *diag = (is_selected ? diag_error : diag_warning)(
            diags, CODE_CANNOT_RETRY, NOWHERE, "the rows of model '%s' cannot be retried: %s",
            model->model->name, model->obstacle);
        diag->hint = model->remedy;
    }
    return diags->errors == errors;
}

void row_retry_trace(RowRetry *retry, const Triggers *triggers)
{
    const Catalog *catalog = retry->catalog;
    EACH(i, retry->active) {
        const ModelRetry *model = retry->active.items[i];
        EACH(j, model->versions)
            flow_extend(&retry->flow, catalog, model->versions.items[j].table, triggers);
    }
    if (retry->active.count > 0)
        flow_extend(&retry->flow, catalog, catalog_metadata(catalog, DEAD_LETTERS_TABLE), triggers);
}

void row_retry_review_flow(Diags *diags, const RowRetry *retry)
{
    const Flow *flow = &retry->flow;
    EACH(i, flow->unfed) {
        UnfedView unfed = flow->unfed.items[i];
        diag_warning(diags, CODE_RETRY_PASSES_VIEW_BY, NOWHERE,
                     "the view '%s.%s' will not get the retried rows, since %s",
                     unfed.view->database, unfed.view->name, unfed.reason);
    }
    EACH(i, flow->feeds) {
        const Relation *joined = flow_joined_table(retry->catalog, flow, flow->feeds.items[i]);
        if (joined)
            diag_hint(diag_warning(diags, CODE_JOINS_RETRIED_TABLE, NOWHERE,
                                   "'%s' reads '%s' as it is before this retry, so its new rows "
                                   "find no matches among the retried ones",
                                   flow->feeds.items[i].view->target->name, joined->name),
                      "rebuild its model afterwards, with 'stb build --select'");
    }
    EACH(i, flow->tables) {
        if (flow_prefers_latest(diags->arena, flow->tables.items[i], false))
            diag_hint(diag_warning(diags, CODE_RETRIED_ROW_WINS, NOWHERE,
                                   "in '%s' the row that came last counts, so retried rows take "
                                   "the place of newer ones with the same key",
                                   flow->tables.items[i]->name),
                      "give its engine a version that comes from the message, such as its time");
    }
}
