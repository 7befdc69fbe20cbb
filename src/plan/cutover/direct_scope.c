#include "plan/cutover/direct_scope.h"

#include "base/text.h"
#include "plan/alter/added_columns.h"
#include "plan/alter/landing_ttl.h"
#include "plan/alter/no_replay.h"
#include "plan/changes/flaws.h"
#include "plan/changes/source_state.h"
#include "plan/codes.h"
#include "plan/history/repeats.h"
#include "plan/scope.h"
#include "plan/selection.h"
#include "resource/source_kind.h"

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
    return change->status != QUERY_UNCHANGED || change_is_of_table(change) ||
           !baseline_is_sound(&change->baseline);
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
    if (names.count == 0 || plan->request.is_changed_implied)
        return;
    plan_warn(plan, NULL, CODE_VIRTUAL_LEFT_OUT,
              catalog_metadata_name(plan->catalog, FINGERPRINTS_TABLE),
              "--changed looks at direct pipelines only, so it leaves out %s",
              text_name_list(plan->arena, &names))
        ->hint = text_format(plan->arena, "'stb build --select %s' stages what has changed there",
                             strings_join(plan->arena, &names, " "));
}

static bool may_alter(Plan *plan, const Model *model)
{
    return plan->catalog->alters_storage && !plan->request.start_time &&
           change_is_alterable(direct_change_of(plan, model));
}

/* Only a pause lets a view that stays on the table take each row once across the swap. */
static bool may_spare_readers(const Plan *plan, const Model *model)
{
    if (!plan->fills_first || model->mixes_streams || plan->request.start_time ||
        !source_is_managed(model->source) || source_lacks_objects(plan->catalog, model->source) ||
        repeats_call_for_rebuild(plan, model))
        return false;
    EACH(i, model->inputs) {
        if (model->inputs.items[i].model && scope_lacks(plan, model->inputs.items[i].model))
            return false;
    }
    return true;
}

static void add_changed(Plan *plan)
{
    warn_of_virtual_pipelines(plan);
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        if (model->pipeline->mode != MODE_DIRECT)
            continue;
        if (direct_needs_build(direct_change_of(plan, model)) && !may_alter(plan, model)) {
            add_entry(plan, model, REASON_CHANGED);
            plan->entry_of[i]->spares_readers =
                may_spare_readers(plan, model) &&
                change_only_adds_columns(plan->arena, &plan->entry_of[i]->change);
        } else if (source_starts_over(plan->catalog, model)) {
            add_entry(plan, model, REASON_SOURCE_DRIFT);
        } else if (repeats_call_for_rebuild(plan, model)) {
            add_entry(plan, model, REASON_REPEATS);
        }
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

/* A rebuild would cost it the rows of its earlier refreshes, and it finds its inputs by name. */
static bool outlives_its_inputs(Plan *plan, const Model *model)
{
    return model_is_scheduled(model) && !model_is_replaced_whole(model) &&
           baseline_is_sound(&direct_change_of(plan, model)->baseline);
}

static void add_readers(Plan *plan)
{
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        EACH(j, model->inputs) {
            const PlanEntry *above = plan_entry(plan, &model->inputs.items[j]);
            if (!above || outlives_its_inputs(plan, model) ||
                (above->spares_readers &&
                 model_ignores_added_columns(plan->arena, model, &above->change)))
                continue;
            add_entry(plan, model, REASON_DOWNSTREAM);
            plan->entry_of[i]->spares_readers = false;
        }
    }
}

/* Adds what `model` cannot be refilled without. Returns whether there was any. */
static bool add_companions(Plan *plan, const Model *model)
{
    bool has_grown = false;
    Models streams = model_streams(plan->arena, model);
    EACH(i, streams) {
        has_grown |= !plan->entry_of[streams.items[i]->index];
        add_entry(plan, streams.items[i], REASON_SAME_TABLE);
    }
    const Model *parent = model->driving ? model->driving->model : NULL;
    if (!parent || !parent->stores_nothing || plan->entry_of[parent->index])
        return has_grown;
    add_entry(plan, parent, REASON_STORES_NOTHING);
    PlanEntry *step = plan->entry_of[parent->index];
    step->spares_readers = may_spare_readers(plan, parent) && !direct_needs_build(&step->change);
    return true;
}

static void add_dependants(Plan *plan)
{
    for (bool has_grown = true; has_grown;) {
        add_readers(plan);
        has_grown = false;
        for (size_t i = plan->manifest->models.count; i-- > 0;)
            has_grown |= plan->entry_of[i] && add_companions(plan, plan->manifest->models.items[i]);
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
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = plan->manifest->models.count; i-- > 0;) {
            const Model *model = plan->manifest->models.items[i];
            for (size_t j = 0; plan->entry_of[i] && j < model->inputs.count; j++) {
                const Model *upstream = model->inputs.items[j].model;
                if (upstream && scope_lacks(plan, upstream))
                    add_entry(plan, upstream, REASON_MISSING_UPSTREAM);
            }
            has_grown |= plan->entry_of[i] && add_companions(plan, model);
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

/* A source that has stopped for want of an inbox is freed without touching a model, and a landing
 * table gets its new TTL so too. */
static void watch_sources(Plan *plan)
{
    EACH(i, plan->project->pipelines) {
        const Pipeline *pipeline = plan->project->pipelines.items[i];
        if (pipeline->mode == MODE_DIRECT && pipeline->source &&
            (inbox_is_urgent(plan->catalog, pipeline->source) ||
             landing_ttl_differs(plan->catalog, pipeline->source)))
            PUSH(plan->arena, plan->watched, pipeline->source);
    }
}

/* Those that no rebuild has taken along. */
static void add_altered(Plan *plan)
{
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        if (model->pipeline->mode == MODE_DIRECT && !plan->entry_of[i] &&
            direct_needs_build(direct_change_of(plan, model)))
            scope_add_altered(plan, model, REASON_CHANGED, direct_change_of(plan, model));
    }
}

/* Whether a view or a dictionary would otherwise show what its inputs had before. */
static bool must_follow_inputs(const Plan *plan, const Model *model)
{
    EACH(i, model->inputs) {
        const Model *input = model->inputs.items[i].model;
        const PlanEntry *above = input ? plan_altered(plan, input) : NULL;
        if (plan_entry(plan, &model->inputs.items[i]) ||
            (above &&
             (change_adds_column(&above->change) || change_removes_column(&above->change))))
            return true;
    }
    return false;
}

/* Streamed models are altered. The others hold no history, and are replaced. */
static void choose_without_replay(Plan *plan, Diags *diags)
{
    const bool *chosen = selection_resolve(diags, plan->manifest, &plan->request.select);
    Reason reason = plan->request.changed ? REASON_CHANGED : REASON_SELECTED;
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        if (model->pipeline->mode != MODE_DIRECT)
            continue;
        bool is_wanted = (plan->request.changed || chosen[i]) &&
                         direct_needs_build(direct_change_of(plan, model));
        if (is_wanted && model->kind->is_streamed)
            scope_add_altered(plan, model, reason, direct_change_of(plan, model));
        else if (is_wanted || (!model->kind->is_streamed && must_follow_inputs(plan, model)))
            add_entry(plan, model, is_wanted ? reason : REASON_DOWNSTREAM);
    }
    no_replay_check(plan, diags);
    if (plan->altered.count > 0 && !(plan->catalog->alters_views && plan->catalog->alters_storage))
        diag_hint(diag_error(diags, CODE_NEEDS_REPLAY, NOWHERE,
                             "--no-replay alters tables and views, which this user may not do"),
                  "%s",
                  sql_text(SQL_FORMAT(plan->arena, "GRANT ALTER TABLE, ALTER VIEW ON ?.*",
                                      NAME(plan->catalog->database))));
}

static void choose_rebuilds(Plan *plan, Diags *diags)
{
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
        add_altered(plan);
}

void direct_scope_choose(Plan *plan, Diags *diags)
{
    check_baseline(plan, diags);
    if (plan->request.no_replay)
        choose_without_replay(plan, diags);
    else
        choose_rebuilds(plan, diags);
    if (plan->request.changed)
        watch_sources(plan);
    scope_close(plan, diags);
}
