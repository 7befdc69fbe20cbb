#include "plan/cutover/direct_scope.h"

#include "base/text.h"
#include "plan/changes/flaws.h"
#include "plan/changes/source_state.h"
#include "plan/codes.h"
#include "plan/history/repeats.h"
#include "plan/scope.h"
#include "plan/selection.h"

const Change *direct_change_of(Plan *plan, const Model *model)
{
    if (!plan->compared[model->index]) {
        Change *change = NEW(plan->arena, Change);
        *change = change_of(plan->arena, model,
                            baseline_in_place(plan->arena, plan->manifest, plan->catalog, model));
        plan->compared[model->index] = change;
    }
    return plan->compared[model->index];
}

bool direct_needs_build(const Change *change)
{
    const Baseline *baseline = &change->baseline;
    return change->status != QUERY_UNCHANGED || change_is_of_table(change) ||
           baseline->is_missing || baseline->is_unfinished || baseline->flaw || baseline->fault;
}

static void add_entry(Plan *plan, const Model *model, Reason reason)
{
    if (plan->entry_of[model->index])
        return;
    PlanEntry *entry = scope_add(plan, model, reason, direct_change_of(plan, model));
    entry->window.start_time = plan->request.start_time;
    entry->fill = plan->request.start_time ? FILL_WINDOW : FILL_FULL;
}

static void warn_of_virtual_pipelines(Plan *plan)
{
    Strings names = {0};
    EACH(i, plan->manifest->pipelines) {
        if (plan->manifest->pipelines.items[i]->mode == MODE_VIRTUAL)
            PUSH(plan->arena, names, plan->manifest->pipelines.items[i]->name);
    }
    if (names.count == 0)
        return;
    plan_warn(plan, NULL, CODE_VIRTUAL_LEFT_OUT,
              catalog_metadata_name(plan->catalog, FINGERPRINTS_TABLE),
              "--changed looks at direct pipelines only, so it leaves out %s",
              text_name_list(plan->arena, &names))
        ->hint = text_format(plan->arena, "'stb build --select %s' stages what has changed there",
                             strings_join(plan->arena, &names, " "));
}

static void add_changed(Plan *plan)
{
    warn_of_virtual_pipelines(plan);
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        if (model->pipeline->mode != MODE_DIRECT)
            continue;
        if (direct_needs_build(direct_change_of(plan, model)))
            add_entry(plan, model, REASON_CHANGED);
        else if (source_starts_over(plan->catalog, model))
            add_entry(plan, model, REASON_SOURCE_DRIFT);
        else if (repeats_call_for_rebuild(plan, model))
            add_entry(plan, model, REASON_REPEATS);
    }
}

static void add_selected(Plan *plan, Diags *diags)
{
    bool is_all = plan->request.select.count == 0;
    const bool *chosen = selection_resolve(diags, plan->manifest, &plan->request.select);
    EACH(i, plan->manifest->models) {
        if ((is_all || chosen[i]) && plan->manifest->models.items[i]->pipeline->mode == MODE_DIRECT)
            add_entry(plan, plan->manifest->models.items[i],
                      is_all ? REASON_ALL_MODELS : REASON_SELECTED);
    }
}

static void add_dependants(Plan *plan)
{
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        EACH(j, model->inputs) {
            if (plan_entry(plan, &model->inputs.items[j]))
                add_entry(plan, model, REASON_DOWNSTREAM);
        }
    }
}

static bool reads_source(const Pipeline *pipeline, const Source *source)
{
    EACH(i, pipeline->models) {
        const Model *model = pipeline->models.items[i];
        EACH(j, model->inputs) {
            if (model->inputs.items[j].source == source)
                return pipeline->mode == MODE_DIRECT;
        }
    }
    return false;
}

static bool scope_reaches(const Plan *plan, const Pipeline *pipeline, const Source *source)
{
    EACH(i, pipeline->models) {
        const Model *model = pipeline->models.items[i];
        for (size_t j = 0; plan->entry_of[model->index] && j < model->inputs.count; j++) {
            if (model->source == source || model->inputs.items[j].source == source)
                return true;
        }
    }
    return false;
}

/* A drifted or incomplete source is put right by a build that reaches it, so one of its readers
 * joins. */
static void add_reader_of_drifted(Plan *plan, const Source *source)
{
    DriftSelection selection = {source, .settings = source_drifted_settings(plan->catalog, source)};
    bool has_drifted = selection.settings.count > 0 ||
                       source_lacks_objects(plan->catalog, source) ||
                       cluster_source_flaw(plan->catalog, source);
    for (size_t i = 0; has_drifted && i < plan->manifest->pipelines.count; i++) {
        const Pipeline *pipeline = plan->manifest->pipelines.items[i];
        if (!reads_source(pipeline, source))
            continue;
        if (scope_reaches(plan, pipeline, source))
            return;
        PUSH(plan->arena, selection.readers, pipeline->name);
        if (!selection.pipeline ||
            (selection.pipeline->protection_confirmation && !pipeline->protection_confirmation))
            selection.pipeline = pipeline;
    }
    if (!selection.pipeline)
        return;
    EACH(i, selection.pipeline->models)
        add_entry(plan, selection.pipeline->models.items[i], REASON_SOURCE_DRIFT);
    PUSH(plan->arena, plan->drift_selections, selection);
    add_dependants(plan);
}

static void add_missing_upstream(Plan *plan)
{
    for (size_t i = plan->manifest->models.count; i-- > 0;) {
        const Model *model = plan->manifest->models.items[i];
        for (size_t j = 0; plan->entry_of[i] && j < model->inputs.count; j++) {
            const Model *upstream = model->inputs.items[j].model;
            if (upstream && scope_lacks(plan, upstream))
                add_entry(plan, upstream, REASON_MISSING_UPSTREAM);
        }
    }
}

static void check_baseline(Plan *plan, Diags *diags)
{
    const char *error = plan->catalog->fingerprints_error;
    const char *table = catalog_metadata_name(plan->catalog, FINGERPRINTS_TABLE);
    if (error && plan->request.changed)
        diag_hint(diag_error(diags, CODE_NO_BASELINE, NOWHERE,
                             "--changed needs the table %s, which cannot be read: %.300s", table,
                             error),
                  "name the models with --select instead");
    else if (error)
        plan_warn(plan, NULL, CODE_BASELINE_UNAVAILABLE, table,
                  "changes to queries cannot be shown, since %s cannot be read: %.300s", table,
                  error);
}

/* A source that has stopped for want of an inbox is freed without touching a model. */
static void watch_urgent_sources(Plan *plan)
{
    EACH(i, plan->project->pipelines) {
        const Pipeline *pipeline = plan->project->pipelines.items[i];
        if (pipeline->mode == MODE_DIRECT && pipeline->source &&
            inbox_is_urgent(plan->catalog, pipeline->source))
            PUSH(plan->arena, plan->watched, pipeline->source);
    }
}

void direct_scope_choose(Plan *plan, Diags *diags)
{
    check_baseline(plan, diags);
    if (plan->request.changed)
        add_changed(plan);
    else
        add_selected(plan, diags);
    add_dependants(plan);
    for (size_t i = 0; plan->request.changed && i < plan->manifest->sources.count; i++)
        add_reader_of_drifted(plan, plan->manifest->sources.items[i]);
    if (plan->request.include_missing_upstream)
        add_missing_upstream(plan);
    if (plan->request.changed)
        watch_urgent_sources(plan);
    scope_close(plan, diags);
}
