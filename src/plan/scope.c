/* Which models a request rebuilds, and what they read outside that scope. */
#include "base/text.h"
#include "catalog/metadata.h"
#include "plan/codes.h"
#include "plan/planner.h"
#include "plan/repeats.h"
#include "plan/selection.h"

#include <inttypes.h>

PlanEntry *scope_add(Plan *plan, const Model *model, Reason reason, const Change *change)
{
    PlanEntry *entry = plan->entry_of[model->index] = NEW(plan->arena, PlanEntry);
    /* A model that is a view now may have been a table before, with a materialized view. */
    const char *view = model->view || plan->staging
                           ? model->view
                           : text_format(plan->arena, "mv__%s", model->name);
    *entry = (PlanEntry){.model = model,
                         .reason = reason,
                         .change = change ? *change : change_of(plan, model),
                         .live = catalog_relation(plan->catalog, model->relation),
                         .live_view = catalog_relation(plan->catalog, view)};
    return entry;
}

static void add_entry(Plan *plan, const Model *model, Reason reason, const Change *change)
{
    if (!plan->entry_of[model->index])
        change_describe(plan, scope_add(plan, model, reason, change));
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
        Change change = change_of(plan, model);
        if (change_needs_build(plan, model, &change))
            add_entry(plan, model, REASON_CHANGED, &change);
        else if (source_plan_starts_over(plan, model))
            add_entry(plan, model, REASON_SOURCE_DRIFT, &change);
        else if (repeats_call_for_rebuild(plan, model))
            add_entry(plan, model, REASON_REPEATS, &change);
    }
}

static void add_selected(Plan *plan, Diags *diags)
{
    bool is_all = plan->request.select.count == 0;
    const bool *chosen = selection_resolve(diags, plan->manifest, &plan->request.select);
    EACH(i, plan->manifest->models) {
        if ((is_all || chosen[i]) && plan->manifest->models.items[i]->pipeline->mode == MODE_DIRECT)
            add_entry(plan, plan->manifest->models.items[i],
                      is_all ? REASON_ALL_MODELS : REASON_SELECTED, NULL);
    }
}

static void add_dependants(Plan *plan)
{
    EACH(i, plan->manifest->models) {
        const Model *model = plan->manifest->models.items[i];
        EACH(j, model->inputs) {
            if (plan_entry(plan, &model->inputs.items[j]))
                add_entry(plan, model, REASON_DOWNSTREAM, NULL);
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
    DriftSelection selection = {source, .settings = source_plan_drifted_settings(plan, source)};
    bool has_drifted = selection.settings.count > 0 || source_plan_lacks_objects(plan, source) ||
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
        add_entry(plan, selection.pipeline->models.items[i], REASON_SOURCE_DRIFT, NULL);
    PUSH(plan->arena, plan->drift_selections, selection);
    add_dependants(plan);
}

static bool is_unfinished(const Plan *plan, const Model *model)
{
    const Fingerprint *fingerprint = map_get(&plan->catalog->fingerprints, model->name);
    return fingerprint && fingerprint->is_unfinished;
}

/* A half-filled table is as useless to read as an absent one. */
static bool is_missing(const Plan *plan, const Model *model)
{
    const Relation *table = catalog_relation(plan->catalog, model->relation);
    return !table || is_unfinished(plan, model) || cluster_model_flaw(plan->catalog, table);
}

static void add_missing_upstream(Plan *plan)
{
    for (size_t i = plan->manifest->models.count; i-- > 0;) {
        const Model *model = plan->manifest->models.items[i];
        for (size_t j = 0; plan->entry_of[i] && j < model->inputs.count; j++) {
            const Model *upstream = model->inputs.items[j].model;
            if (upstream && is_missing(plan, upstream))
                add_entry(plan, upstream, REASON_MISSING_UPSTREAM, NULL);
        }
    }
}

static void report_missing(const Plan *plan, Diags *diags, const Model *reader, const Input *input)
{
    const Model *missing = input->model;
    const char *flaw =
        cluster_model_flaw(plan->catalog, catalog_relation(plan->catalog, missing->relation));
    Diag *diag =
        diag_error(diags, CODE_ABSENT_PREREQUISITE, input->span,
                   "'%s' reads '%s', which is not selected and %s", reader->name, missing->name,
                   is_unfinished(plan, missing) ? "was left unfinished by an earlier build"
                   : flaw ? text_format(plan->arena, "needs a build, since %s", flaw)
                          : "has not been built");
    diag_hint(diag, "build pipeline '%s' first, select '%s' too, or add --include-missing-upstream",
              missing->pipeline->name, missing->name);
}

static void find_prerequisites(Plan *plan, Diags *diags)
{
    Map seen = {.arena = plan->arena};
    EACH(i, plan->entries) {
        const Model *model = plan->entries.items[i]->model;
        EACH(j, model->inputs) {
            const Input *input = &model->inputs.items[j];
            if (plan_entry(plan, input) || map_get(&seen, input->name))
                continue;
            map_put(&seen, input->name, input);
            const char *relation = input_relation(input);
            bool is_present = !relation || catalog_relation(plan->catalog, relation);
            PUSH(plan->arena, plan->prerequisites, (Prerequisite){input, relation, is_present});
            if (input->model && is_missing(plan, input->model))
                report_missing(plan, diags, model, input);
        }
    }
}

static void find_pipelines(Plan *plan, Diags *diags)
{
    Strings names = {0};
    EACH(i, plan->manifest->pipelines) {
        const Pipeline *pipeline = plan->manifest->pipelines.items[i];
        bool is_reached = false;
        EACH(j, pipeline->models)
            is_reached |= plan->entry_of[pipeline->models.items[j]->index] != NULL;
        if (is_reached) {
            PUSH(plan->arena, plan->pipelines, pipeline);
            PUSH(plan->arena, names, pipeline->name);
        }
    }
    int64_t limit = plan->manifest->config->max_pipelines;
    if (!plan->request.is_build || limit == 0 || (int64_t)names.count <= limit)
        return;
    Diag *diag = diag_error(diags, CODE_TOO_MANY_PIPELINES, NOWHERE,
                            "the build reaches %zu pipelines, and max_pipelines is %" PRId64 ": %s",
                            names.count, limit, text_name_list(plan->arena, &names));
    diag_hint(diag, "select fewer with --select; dependants of the selection count too");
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

void scope_choose(Plan *plan, Diags *diags)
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
    scope_close(plan, diags);
}

void scope_close(Plan *plan, Diags *diags)
{
    EACH(i, plan->manifest->models) {
        if (plan->entry_of[i])
            PUSH(plan->arena, plan->entries, plan->entry_of[i]);
    }
    find_prerequisites(plan, diags);
    find_pipelines(plan, diags);
}
