/* A virtual build is a direct build of a copy of the project, in which the staged models bear new
 * names. Nothing has those names yet, so nothing is dropped. A promotion later points a stable view
 * at each. */

#include "base/hash.h"
#include "base/text.h"
#include "catalog/deployment_names.h"
#include "catalog/ledger.h"
#include "catalog/ownership.h"
#include "plan/changes/flaws.h"
#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/cutover/staging.h"
#include "plan/cutover/staging_scope.h"
#include "plan/renaming.h"
#include "plan/scope.h"
#include "plan/steps/common.h"
#include "plan/steps/deployment_records.h"
#include "resource/render.h"

#include <inttypes.h>

/* A view that read a stable view would break when that lost a column, and a superseded deployment's
 * views stay live. So an unchanged input is read as the table that is published now. */
static void rename_model(const Plan *plan, Model *model)
{
    const Candidate *candidate = &plan->staging->candidates[model->index];
    const char *id = candidate->is_staged ? plan->request.deployment_id
                     : candidate->change.baseline.relation
                         ? deployment_of(candidate->change.baseline.relation->name)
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

static void check_stable_name(const Plan *plan, Diags *diags, const Model *model)
{
    const Relation *holder = catalog_relation(plan->catalog, model->relation);
    Owner owner = owner_of(plan->catalog, holder, model);
    if (!holder || relation_is(holder, "View") || owner.kind == OWNER_OTHER_PROJECT)
        return;
    Diag *diag = diag_error(
        diags, CODE_WRONG_LAYOUT, NOWHERE,
        "'%s' is a %s, and the virtual model '%s' needs its name for a "
        "stable view",
        holder->name, relation_is(holder, "Dictionary") ? "dictionary" : "table", model->name);
    owner_note(diag, owner);
    diag_hint(diag, owner.kind == OWNER_UNKNOWN
                        ? "rename it, or give the model another relation_name"
                        : HINT_OTHER_MODE);
}

static void check_start_time(const Plan *plan, Diags *diags)
{
    Strings names = {0};
    EACH(i, plan->project->models) {
        const Candidate *candidate = &plan->staging->candidates[i];
        if (candidate->is_considered && candidate->model->kind->is_streamed &&
            !candidate->change.baseline.relation)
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
        if (candidate->change.baseline.relation && !candidate->change.baseline.flaw &&
            cluster_binding_flaw(plan->catalog, candidate->model))
            PUSH(plan->arena, plan->rebound, candidate->model);
        if (!candidate->is_staged)
            continue;
        Reason reason = candidate->type == STAGE_NOTHING ? REASON_DOWNSTREAM : REASON_CHANGED;
        PlanEntry *entry =
            scope_add(plan, plan->manifest->models.items[i], reason, &candidate->change);
        entry->candidate = candidate;
        entry->window = candidate->window;
        entry->fill = candidate->fill;
        entry->can_copy_history = candidate->can_copy_history;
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
        const Object *relation = &objects.items[0],
                     *query = &objects.items[model->kind->has_table && model->kind->has_view];
        const char *definition =
            text_format(plan->arena, "%s\n%s\n%d %s %" PRId64,
                        query == relation ? "" : sql_text(relation->create(&how, relation)),
                        text_format(plan->arena, "%s%s", sql_text(query->create(&how, query)),
                                    model->seed ? candidate->change.hash : ""),
                        (int)candidate->fill, window->start_time ? window->start_time : "",
                        window->lookback_seconds);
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
    const Relation *published = root->change.baseline.relation;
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

/* It stages only what changed, but looks after every source that it compares. */
static void vouch_for_considered(Plan *plan)
{
    EACH(i, plan->project->models) {
        const Candidate *candidate = &plan->staging->candidates[i];
        if (!candidate->is_considered)
            continue;
        plan->compared[i] = &candidate->change;
        EACH(j, candidate->model->inputs)
            PUSH(plan->arena, plan->watched, candidate->model->inputs.items[j].source);
    }
}

static void choose_scope(Plan *plan, Diags *diags)
{
    Staging *staging = plan->staging = NEW(plan->arena, Staging);
    staging->candidates = NEW_ARRAY(plan->arena, Candidate, plan->project->models.count);
    staging_choose(plan, diags);
    vouch_for_considered(plan);
    if (plan->request.start_time)
        check_start_time(plan, diags);
    plan->manifest = manifest_renamed(plan, plan->project, rename_model);
    add_entries(plan, diags);
    if (plan->entries.count > 0) {
        staging->id = plan->request.deployment_id;
        staging->fingerprint = fingerprint(plan);
        check_id(plan, diags);
    }
}

static const char *flaw_of(const Plan *plan, const Model *model)
{
    const char *flaw = plan->staging->candidates[model->index].change.baseline.flaw;
    return flaw ? flaw : cluster_binding_flaw(plan->catalog, model);
}

static void add_rebindings(Plan *plan)
{
    EACH(i, plan->rebound) {
        const char *name = plan->rebound.items[i]->relation;
        add_binding(&plan->workflow, plan->catalog, name,
                    catalog_published(plan->catalog, name)->name);
    }
}

static void review(Plan *plan)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->handover)
            warn_of_empty_anchor(plan, plan->entries.items[i]);
    }
}

static const char *keeping_hint(const Plan *plan, const PlanEntry *entry)
{
    const PlanEntry *root = entry->root;
    return root && root->can_copy_history && root->fill == FILL_FULL
               ? text_format(
                     plan->arena,
                     "to keep it, select '%s' with --start-time, which copies the older rows",
                     root->model->name)
               : "readers lose it when the deployment is promoted, and a rollback brings it back";
}

const Cutover stable_view_cutover = {
    .choose_scope = choose_scope,
    .has_windows = true,
    .skips_unchanged = true,
    .flaw_of = flaw_of,
    .add_opening = add_deployment_start,
    .add_before_models = add_rebindings,
    .add_after_capture = add_boundary_record,
    .add_closing = add_deployment_end,
    .review = review,
    .keeping_hint = keeping_hint,
    .words =
        {
            .mend_nodes = "a build without --select puts that right; promote what it stages",
            .repeats_go = "this build stages them without the repeats",
            .repeats_would_go =
                "a build without --select stages them anew, unless that would lose history",
            .force_rebuild = ", with --full-refresh",
            .alterations_go = "the staged table is made without that",
            .alterations_stay = "its next deployment is made without that",
        },
};
