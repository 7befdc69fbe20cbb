#include "plan/selection.h"

#include "base/text.h"
#include "catalog/deployment_names.h"
#include "plan/codes.h"
#include "plan/plan.h"

#include <string.h>

static Strings selectable_names(Arena *arena, const Manifest *manifest, bool pipelines, bool models)
{
    Strings names = {0};
    for (size_t i = 0; pipelines && i < manifest->pipelines.count; i++)
        PUSH(arena, names, manifest->pipelines.items[i]->name);
    for (size_t i = 0; models && i < manifest->models.count; i++)
        PUSH(arena, names, manifest->models.items[i]->name);
    return names;
}

/* The model whose relation has this name or whose file has this path, or NULL. */
static const Model *model_behind(Arena *arena, const Manifest *manifest, const char *name)
{
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        if (text_equal(name, model->relation) ||
            text_ends_with(text_format(arena, "/%s", name),
                           text_format(arena, "/%s.sql", model->name)))
            return model;
    }
    return NULL;
}

static void suggest_selector(Diag *diag, const Manifest *manifest, const char *name,
                             const Strings *names)
{
    const Model *model = model_behind(diag->arena, manifest, name);
    const char *meant = model ? model->name : text_format(diag->arena, "pl__%s", name);
    if (manifest_source(manifest, name))
        diag_hint(diag, "that is a source; select the pipelines or models that read it");
    else if (strings_contain(names, meant))
        diag_hint(diag, "did you mean '%s'?", meant);
    else if (strchr(name, ','))
        diag_hint(diag, "separate selectors with spaces, not commas");
    else
        diag_suggest(diag, name, names);
}

static void select_named(Diags *diags, const Manifest *manifest, const char *selector, bool *chosen)
{
    const char *colon = strchr(selector, ':'), *name = colon ? colon + 1 : selector;
    bool pipelines = !colon || text_starts_with(selector, "pipeline:");
    bool models = !colon || text_starts_with(selector, "model:");
    const Pipeline *pipeline = pipelines ? manifest_pipeline(manifest, name) : NULL;
    const Model *model = models ? manifest_model(manifest, name) : NULL;
    if (pipeline) {
        EACH(i, pipeline->models)
            chosen[pipeline->models.items[i]->index] = true;
    } else if (model) {
        chosen[model->index] = true;
    } else if (!pipelines && !models) {
        diag_hint(diag_error(diags, CODE_BAD_SELECTOR, NOWHERE,
                             "the selector '%s' has an unknown prefix", selector),
                  "write NAME, model:NAME or pipeline:NAME");
    } else {
        Diag *diag = diag_error(diags, CODE_BAD_SELECTOR, NOWHERE, "the project has no %s '%s'",
                                !models      ? "pipeline"
                                : !pipelines ? "model"
                                             : "model or pipeline",
                                name);
        Strings names = selectable_names(diags->arena, manifest, pipelines, models);
        suggest_selector(diag, manifest, name, &names);
    }
}

bool *selection_resolve(Diags *diags, const Manifest *manifest, const Strings *selectors)
{
    bool *chosen = NEW_ARRAY(diags->arena, bool, manifest->models.count);
    EACH(i, *selectors) {
        const char *selector = selectors->items[i];
        if (!text_starts_with(selector, "+") && !text_ends_with(selector, "+")) {
            select_named(diags, manifest, selector, chosen);
            continue;
        }
        Diag *diag =
            diag_error(diags, CODE_BAD_SELECTOR, NOWHERE,
                       "the selector '%s' has a '+', which plan and build do not take", selector);
        diag_hint(diag,
                  "dependants are always included; --include-missing-upstream adds absent inputs");
    }
    return chosen;
}

static void add_upstream(const Manifest *manifest, bool *chosen)
{
    for (size_t i = manifest->models.count; i-- > 0;) {
        const Model *model = manifest->models.items[i];
        if (model->into)
            chosen[i] |= chosen[model->into->index];
        for (size_t j = 0; chosen[i] && j < model->inputs.count; j++) {
            if (model->inputs.items[j].model)
                chosen[model->inputs.items[j].model->index] = true;
        }
    }
}

static void add_downstream(const Manifest *manifest, bool *chosen)
{
    EACH(i, manifest->models) {
        const Model *model = manifest->models.items[i];
        EACH(j, model->inputs)
            chosen[i] |=
                model->inputs.items[j].model && chosen[model->inputs.items[j].model->index];
        if (model->into)
            chosen[model->into->index] |= chosen[i];
    }
}

bool *selection_resolve_graph(Diags *diags, const Manifest *manifest, const Strings *selectors,
                              bool allows_downstream)
{
    size_t count = manifest->models.count;
    bool *chosen = NEW_ARRAY(diags->arena, bool, count);
    bool *above = NEW_ARRAY(diags->arena, bool, count),
         *below = NEW_ARRAY(diags->arena, bool, count);
    EACH(i, *selectors) {
        const char *selector = selectors->items[i];
        bool goes_up = *selector == '+', goes_down = text_ends_with(selector + goes_up, "+");
        if (goes_down && !allows_downstream) {
            diag_hint(diag_error(diags, CODE_BAD_SELECTOR, NOWHERE,
                                 "the selector '%s' ends in '+', which audit does not take",
                                 selector),
                      "name the models below it, or their pipeline");
            continue;
        }
        bool *named = NEW_ARRAY(diags->arena, bool, count);
        select_named(diags, manifest,
                     text_copy_bytes(diags->arena, selector + goes_up,
                                     strlen(selector) - goes_up - goes_down),
                     named);
        for (size_t j = 0; j < count; j++) {
            chosen[j] |= named[j];
            above[j] |= named[j] && goes_up;
            below[j] |= named[j] && goes_down;
        }
    }
    add_upstream(manifest, above);
    add_downstream(manifest, below);
    for (size_t i = 0; i < count; i++)
        chosen[i] |= above[i] || below[i];
    return chosen;
}

static bool reaches_mode(const Manifest *manifest, const bool *chosen, PipelineMode mode)
{
    EACH(i, manifest->models) {
        if ((!chosen || chosen[i]) && manifest->models.items[i]->pipeline->mode == mode)
            return true;
    }
    return false;
}

bool plan_request_has_mode(Arena *arena, const Manifest *manifest, const PlanRequest *request,
                           PipelineMode mode)
{
    if (request->changed || manifest->models.count == 0)
        return mode == (request->changed ? MODE_DIRECT : manifest->config->default_mode);
    Diags ignored = {.arena = arena};
    return reaches_mode(
        manifest,
        request->select.count ? selection_resolve(&ignored, manifest, &request->select) : NULL,
        mode);
}

static bool keeps_any_history(const Manifest *manifest)
{
    EACH(i, manifest->models) {
        if (manifest->models.items[i]->history_column)
            return true;
    }
    return false;
}

static void check_rebuild_mode(Diags *diags, const char *word)
{
    for (const char *const *name = rebuild_mode_names; word && !text_equal(word, *name); name++) {
        if (*name)
            continue;
        diag_error(diags, CODE_BAD_REQUEST, NOWHERE,
                   "--rebuild must be auto, swap or drop, not '%s'", word);
        return;
    }
}

static const char *find_conflict(const Manifest *manifest, const PlanRequest *request)
{
    bool has_selection = request->select.count > 0 || request->changed;
    if (request->changed && request->select.count > 0)
        return "--changed and --select exclude each other";
    if (request->changed && !reaches_mode(manifest, NULL, MODE_DIRECT))
        return "--changed is for direct pipelines, and the project has none; a virtual build "
               "stages only what changed anyway";
    if (request->start_time && !has_selection)
        return "--start-time needs --select or --changed";
    if (request->include_missing_upstream && !has_selection)
        return "--include-missing-upstream needs --select or --changed";
    if (request->no_replay && !has_selection)
        return "--no-replay needs --select or --changed";
    if (request->no_replay && (request->start_time || request->keep_before ||
                               request->include_missing_upstream || request->rebuild))
        return "--no-replay rebuilds nothing, so it excludes --start-time, --keep-before, "
               "--include-missing-upstream and --rebuild";
    if (request->keep_before && !keeps_any_history(manifest))
        return "--keep-before is for models with 'keep_history', and the project has none";
    if (request->full_refresh && request->select.count == 0)
        return "--full-refresh needs --select";
    if (request->full_refresh && request->start_time)
        return "--full-refresh and --start-time exclude each other";
    return NULL;
}

static void check_virtual_options(Diags *diags, const Manifest *manifest,
                                  const PlanRequest *request)
{
    const char *id = request->deployment_id;
    if ((request->full_refresh || id) &&
        !plan_request_has_mode(diags->arena, manifest, request, MODE_VIRTUAL)) {
        Diag *diag = diag_error(diags, CODE_BAD_REQUEST, NOWHERE,
                                "%s is for virtual pipelines, and the selection is all direct",
                                request->full_refresh ? "--full-refresh" : "--deployment-id");
        if (request->full_refresh)
            diag_hint(diag, "leave it out: a direct build replays all retained history anyway");
    } else if (request->no_replay &&
               plan_request_has_mode(diags->arena, manifest, request, MODE_VIRTUAL)) {
        diag_hint(
            diag_error(diags, CODE_BAD_REQUEST, NOWHERE,
                       "--no-replay is for direct pipelines, and the selection has a virtual one"),
            "a virtual build stages every change, so that it can be rolled back");
    } else if (id && !deployment_id_is_valid(id)) {
        diag_hint(diag_error(diags, CODE_BAD_REQUEST, NOWHERE,
                             "--deployment-id '%s' is not a valid id", id),
                  "write a UTC time, '_', and letters or digits: 20310309T140500Z_fix1");
    }
}

bool plan_check_request(Diags *diags, const Manifest *manifest, const PlanRequest *request)
{
    size_t errors = diags->errors;
    const char *conflict = find_conflict(manifest, request);
    if (conflict)
        diag_error(diags, CODE_BAD_REQUEST, NOWHERE, "%s", conflict);
    check_rebuild_mode(diags, request->rebuild);
    selection_resolve(diags, manifest, &request->select);
    if (diags->errors == errors)
        check_virtual_options(diags, manifest, request);
    return diags->errors == errors;
}
