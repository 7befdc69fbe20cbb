#include "plan/scope.h"

#include "base/text.h"
#include "plan/changes/flaws.h"
#include "plan/codes.h"
#include "plan/cutover.h"

#include <inttypes.h>

Plan *plan_new(Arena *arena, const Cutover *cutover, const Manifest *manifest,
               const Catalog *catalog, const PlanRequest *request)
{
    Plan *plan = NEW(arena, Plan);
    *plan = (Plan){.arena = arena,
                   .project = manifest,
                   .manifest = manifest,
                   .catalog = catalog,
                   .request = *request,
                   .cutover = cutover,
                   .entry_of = NEW_ARRAY(arena, PlanEntry *, manifest->models.count),
                   .compared = NEW_ARRAY(arena, const Change *, manifest->models.count),
                   .workflow.arena = arena};
    if (!request->planned_at)
        plan->request.planned_at = catalog->now;
    return plan;
}

static PlanEntry *new_entry(Plan *plan, const Model *model, Reason reason, const Change *change)
{
    PlanEntry *entry = NEW(plan->arena, PlanEntry);
    /* A model that is a view now may have been a table before, with a materialized view. */
    const char *view = model->view || !plan->cutover->replaces_in_place
                           ? model->view
                           : text_format(plan->arena, "mv__%s", model->name);
    *entry =
        (PlanEntry){.model = model,
                    .reason = reason,
                    .change = *change,
                    .live = model->into ? NULL : catalog_relation(plan->catalog, model->relation),
                    .live_view = catalog_relation(plan->catalog, view)};
    plan->compared[model->index] = &entry->change;
    return entry;
}

PlanEntry *scope_add(Plan *plan, const Model *model, Reason reason, const Change *change)
{
    return plan->entry_of[model->index] = new_entry(plan, model, reason, change);
}

void scope_add_altered(Plan *plan, const Model *model, Reason reason, const Change *change)
{
    PlanEntry *entry = new_entry(plan, model, reason, change);
    entry->is_kept = true;
    PUSH(plan->arena, plan->altered, entry);
}

const Relation *dead_letters_live_view(const Plan *plan, const Model *model)
{
    if (model->dead_letter_view || !plan->cutover->replaces_in_place)
        return catalog_relation(plan->catalog, model->dead_letter_view);
    return dead_letters_view_of(plan->arena, plan->catalog, model, NULL);
}

static bool is_unfinished(const Plan *plan, const Model *model)
{
    const Fingerprint *fingerprint = map_get(&plan->catalog->fingerprints, model->name);
    return fingerprint && fingerprint->is_unfinished;
}

bool scope_lacks(const Plan *plan, const Model *model)
{
    const Relation *table = catalog_relation(plan->catalog, model->relation);
    return !table || is_unfinished(plan, model) || cluster_model_flaw(plan->catalog, table);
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
            if (input->model && scope_lacks(plan, input->model))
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
            is_reached |= plan->entry_of[pipeline->models.items[j]->index] ||
                          plan_altered(plan, pipeline->models.items[j]);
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

void scope_close(Plan *plan, Diags *diags)
{
    EACH(i, plan->manifest->models) {
        if (plan->entry_of[i])
            PUSH(plan->arena, plan->entries, plan->entry_of[i]);
    }
    find_prerequisites(plan, diags);
    find_pipelines(plan, diags);
}
