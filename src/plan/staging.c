/* A virtual build is a direct build of a copy of the project, in which the staged models bear new
 * names. Nothing has those names yet, so nothing is dropped. */
#include "plan/staging.h"

#include "base/hash.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ledger.h"
#include "catalog/ownership.h"
#include "plan/codes.h"
#include "plan/planner.h"
#include "resource/render.h"

#include <inttypes.h>

/* A view that read a stable view would break when that lost a column, and a superseded deployment's
 * views stay live. So an unchanged input is read as the table that is published now. */
static void rename_model(const Plan *plan, Model *model, const Candidate *candidate)
{
    const char *id = candidate->is_staged   ? plan->request.deployment_id
                     : candidate->published ? deployment_of(candidate->published->name)
                                            : NULL;
    if (!id)
        return;
    model->alias = model->relation;
    model->relation = physical_name(plan->arena, model->relation, id);
    if (model->view)
        model->view = physical_name(plan->arena, model->view, id);
    if (model->dead_letter_view)
        model->dead_letter_view = physical_name(plan->arena, model->dead_letter_view, id);
}

static void point_inputs_at(Arena *arena, Model *model, const Model *copies)
{
    const Input *inputs = model->inputs.items;
    model->inputs.items = NEW_ARRAY(arena, Input, model->inputs.count);
    EACH(i, model->inputs) {
        Input *input = &model->inputs.items[i];
        *input = inputs[i];
        if (input->model)
            input->model = &copies[input->model->index];
        if (model->driving == &inputs[i])
            model->driving = input;
    }
}

static const Manifest *staged_manifest(const Plan *plan)
{
    Manifest *manifest = NEW(plan->arena, Manifest);
    Model *copies = NEW_ARRAY(plan->arena, Model, plan->project->models.count);
    *manifest = *plan->project;
    manifest->models = (Models){0};
    manifest->models_by_name = (Map){.arena = plan->arena};
    EACH(i, plan->project->models) {
        copies[i] = *plan->project->models.items[i];
        rename_model(plan, &copies[i], &plan->staging->candidates[i]);
        point_inputs_at(plan->arena, &copies[i], copies);
        PUSH(plan->arena, manifest->models, &copies[i]);
        map_put(&manifest->models_by_name, copies[i].name, &copies[i]);
    }
    return manifest;
}

static void check_stable_name(const Plan *plan, Diags *diags, const Model *model)
{
    const Relation *holder = catalog_relation(plan->catalog, model->relation);
    Owner owner = owner_of(plan->catalog, holder, model);
    if (!holder || relation_is(holder, "View") || owner.kind == OWNER_OTHER_PROJECT)
        return;
    Diag *diag = diag_error(diags, CODE_WRONG_LAYOUT, NOWHERE,
                            "'%s' is a table, and the virtual model '%s' needs its name for a "
                            "stable view",
                            holder->name, model->name);
    owner_note(diag, owner);
    diag_hint(diag, "%s%s",
              owner.kind == OWNER_UNKNOWN ? "rename it, or give the model another relation_name; "
                                          : "",
              HINT_OTHER_MODE);
}

static void check_start_time(const Plan *plan, Diags *diags)
{
    Strings names = {0};
    EACH(i, plan->project->models) {
        const Candidate *candidate = &plan->staging->candidates[i];
        if (candidate->is_considered && candidate->model->kind->is_streamed &&
            !candidate->published)
            PUSH(plan->arena, names, candidate->model->name);
    }
    if (names.count > 0)
        diag_hint(
            diag_error(diags, CODE_BAD_REQUEST, NOWHERE,
                       "--start-time keeps the older rows of what is published, and %s %s not",
                       text_name_list(plan->arena, &names), names.count == 1 ? "is" : "are"),
            "build and promote without --start-time first");
}

static void add_entries(Plan *plan, Diags *diags)
{
    EACH(i, plan->manifest->models) {
        const Candidate *candidate = &plan->staging->candidates[i];
        if (candidate->published && !candidate->change.flaw &&
            cluster_binding_flaw(plan->catalog, candidate->model))
            PUSH(plan->arena, plan->rebound, candidate->model);
        if (!candidate->is_staged)
            continue;
        Reason reason = candidate->type == CHANGE_NO_OP ? REASON_DOWNSTREAM : REASON_CHANGED;
        scope_add(plan, plan->manifest->models.items[i], reason, &candidate->change)->candidate =
            candidate;
        check_stable_name(plan, diags, candidate->model);
    }
    scope_close(plan, diags);
}

static const char *fingerprint(const Plan *plan)
{
    Buf all = {.arena = plan->arena};
    Render how = {.arena = plan->arena};
    EACH(i, plan->entries) {
        const Model *model = plan->entries.items[i]->model;
        const Candidate *candidate = plan->entries.items[i]->candidate;
        const Window *window = &candidate->window;
        Objects objects = model_objects(plan->arena, model, false);
        const Object *relation = &objects.items[0], *query = &objects.items[model->kind->has_view];
        const char *definition =
            text_format(plan->arena, "%s\n%s\n%d %s %" PRId64,
                        query == relation ? "" : relation->create(&how, relation),
                        query->create(&how, query), (int)candidate->fill,
                        window->start_time ? window->start_time : "", window->lookback_seconds);
        buf_add(&all, hash_text(plan->arena, definition));
    }
    return hash_text(plan->arena, buf_text(&all));
}

/* What makes the id unfit for this plan, or NULL. */
static const char *find_id_conflict(const Plan *plan)
{
    const Catalog *catalog = plan->catalog;
    const char *id = plan->request.deployment_id;
    const DeploymentRecord *record = map_get(&catalog->ledger->deployments, id);
    if (ledger_publication(catalog->ledger, id))
        return "has been published";
    bool has_relations = false;
    EACH(i, catalog->relations.entries) {
        const Relation *relation = catalog->relations.entries.items[i].value;
        const Relation *target = stable_view_target(relation);
        if (target && text_equal(deployment_of(target->name), id))
            return "is published";
        has_relations |= relation->engine && text_equal(deployment_of(relation->name), id);
    }
    if (!record || !record->plan_fingerprint)
        return has_relations ? "has relations, but no record of what they are" : NULL;
    return text_equal(record->plan_fingerprint, plan->staging->fingerprint)
               ? NULL
               : "was built from a different plan";
}

static void check_id(const Plan *plan, Diags *diags)
{
    const char *conflict = find_id_conflict(plan);
    if (conflict)
        diag_hint(diag_error(diags, CODE_DEPLOYMENT_ID_TAKEN, NOWHERE, "deployment '%s' %s",
                             plan->request.deployment_id, conflict),
                  "leave out --deployment-id, and the build gets an id of its own");
}

static void warn_of_empty_anchor(Plan *plan, const PlanEntry *root)
{
    const char *name = root->handover->anchor.name;
    const Relation *anchor = catalog_relation(plan->catalog, name);
    const Relation *published = root->candidate->published;
    bool is_empty = anchor ? anchor->rows == 0 && text_ends_with(anchor->engine, "MergeTree")
                           : published != NULL;
    if (!is_empty || root->handover->anchor.is_rebuilt)
        return;
    const char *contrast =
        published ? text_format(plan->arena, ", while the published table has %s",
                                text_counted(plan->arena, (uint64_t)published->rows, "row"))
                  : "";
    plan_warn(plan, root->model, CODE_EMPTY_ANCHOR, root->model->alias,
              "'%s' is empty, so there is nothing to replay into '%s'%s", name, root->model->name,
              contrast)
        ->other = name;
}

Plan *plan_virtual(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                   const PlanRequest *request)
{
    size_t errors = diags->errors;
    Plan *plan = plan_begin(diags, manifest, catalog, request);
    Staging *staging = plan->staging = NEW(plan->arena, Staging);
    staging->candidates = NEW_ARRAY(plan->arena, Candidate, manifest->models.count);
    staging_choose(plan, diags);
    if (request->start_time)
        check_start_time(plan, diags);
    plan->manifest = staged_manifest(plan);
    add_entries(plan, diags);
    if (plan->entries.count > 0) {
        staging->id = request->deployment_id;
        staging->fingerprint = fingerprint(plan);
        check_id(plan, diags);
    }
    if (!plan_complete(plan, diags, errors))
        return NULL;
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->handover)
            warn_of_empty_anchor(plan, plan->entries.items[i]);
    }
    return plan;
}

const char *staging_lineage_mode(const Plan *plan)
{
    const char *mode = NULL;
    EACH(i, plan->handovers) {
        const char *own = boundary_mode_names[plan->handovers.items[i]->source_plan->source->mode];
        mode = !mode || mode == own ? own : "mixed";
    }
    return mode ? mode : boundary_mode_names[BOUNDARY_OFFSETS];
}
