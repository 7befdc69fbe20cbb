#include "plan/adopt/adopt.h"

#include "base/hash.h"
#include "base/text.h"
#include "catalog/claims.h"
#include "plan/cutover.h"
#include "plan/rewire/relink.h"
#include "plan/rewire/rewire_records.h"
#include "plan/scope.h"
#include "plan/selection.h"
#include "plan/steps/model_objects.h"
#include "plan/steps/optional_records.h"
#include "plan/steps/placement.h"

/* With what they read, since no plan takes a model whose inputs are somebody else's. */
static bool *choose_models(Diags *diags, const Manifest *manifest, const Strings *select)
{
    bool *is_chosen = selection_resolve(diags, manifest, select);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        EACH(i, manifest->models) {
            const Model *model = manifest->models.items[i];
            is_chosen[i] |= select->count == 0;
            Models needed = is_chosen[i] ? model_streams(diags->arena, model) : (Models){0};
            for (size_t j = 0; is_chosen[i] && j < model->inputs.count; j++) {
                if (model->inputs.items[j].model)
                    PUSH(diags->arena, needed, model->inputs.items[j].model);
            }
            EACH(j, needed) {
                has_grown |= !is_chosen[needed.items[j]->index];
                is_chosen[needed.items[j]->index] = true;
            }
        }
    }
    return is_chosen;
}

/* One that differs from its model keeps its own query until it is rebuilt. */
static Statement successor_of(Plan *plan, const Counterpart *counterpart)
{
    const Model *model = counterpart->model;
    Statement creation = object_creation(plan, model_object_named(plan->arena, model, model->view));
    if (counterpart->differences.count == 0)
        return creation;
    creation.nodes = NODES_ALL;
    creation.secret_sql = NULL;
    creation.sql = SQL_FORMAT(plan->arena, "CREATE MATERIALIZED VIEW ? TO ? AS ?",
                              plan_table(plan, model->view), plan_table(plan, model->relation),
                              sql_parsed(counterpart->view->query));
    return creation;
}

static void add_objects(const Adoption *adoption, Rewiring *rewiring,
                        const Counterpart *counterpart)
{
    Plan *plan = adoption->plan;
    const Model *model = counterpart->model;
    const Relation *relation = counterpart->relation;
    if (counterpart->view)
        rewiring_replace(rewiring, counterpart->view, successor_of(plan, counterpart));
    if (counterpart->view && view_has_inner_table(counterpart->view)) {
        rewiring_move(rewiring,
                      (TableMove){relation, model->relation, .is_old_name_dropped = true});
        add_copy_removal(rewiring, relation->name);
    }
    INSIDE(&plan->workflow, &rewiring->first) {
        if (model->kind->has_table && !relation_is_query(relation))
            add_all_table(plan, PHASE_REALIZATION, model->relation);
        if (adoption_relinks(adoption, counterpart))
            workflow_add(
                &plan->workflow,
                object_creation(plan, model_object_named(plan->arena, model, model->relation)));
    }
    if (!model->into)
        add_stamp(rewiring, model->relation,
                  model->description
                      ? stamp_described(plan->arena, plan->catalog->claims, model->relation,
                                        model->description)
                      : comment_after_rename(plan->catalog, relation, model->relation),
                  model_is_pulled(model));
}

/* The record of one that differs has the live query, so that the next plan finds it changed. */
static PlanEntry *entry_of(Plan *plan, const Counterpart *counterpart)
{
    Change change = change_of(plan->arena, counterpart->model, (Baseline){.is_adopted = true});
    if (counterpart->differences.count > 0) {
        const Relation *live = counterpart->view ? counterpart->view : counterpart->relation;
        change.sql = live->query ? sql_parsed(live->query) : LITERAL("SELECT 'made by hand'");
        change.hash = hash_text(plan->arena, sql_text(change.sql));
    }
    return stamped_entry(plan, &change);
}

static bool add_steps(Adoption *adoption, Diags *diags)
{
    Plan *plan = adoption->plan;
    add_database_preparation(plan);
    add_table_if_absent(plan, FINGERPRINTS_TABLE);
    Rewiring *rewiring = rewiring_begin(plan, NULL);
    PlanEntries entries = {0};
    EACH(i, adoption->adopted) {
        add_objects(adoption, rewiring, adoption->adopted.items[i]);
        PUSH(plan->arena, entries, entry_of(plan, adoption->adopted.items[i]));
    }
    add_rewired_records(rewiring, &entries);
    if (!rewiring_add(rewiring, diags))
        return false;
    adoption->paused = rewiring->paused;
    plan->workflow.aftermath = "the tables and their views are as they were";
    return true;
}

Adoption *plan_adoption(Diags *diags, const Manifest *manifest, const Catalog *catalog,
                        const AdoptRequest *request)
{
    Arena *arena = diags->arena;
    Adoption *adoption = NEW(arena, Adoption);
    adoption->plan = plan_new(arena, &in_place_cutover, manifest, catalog, &(PlanRequest){0});
    adoption->plan->fills_first = true;
    const bool *is_chosen = choose_models(diags, manifest, &request->select);
    const Counterpart *all = counterparts_find(catalog, manifest);
    EACH(i, manifest->models) {
        if (is_chosen[i] && all[i].state == ADOPTION_HAND_MADE)
            PUSH(arena, adoption->adopted, &all[i]);
        else if (is_chosen[i])
            PUSH(arena, adoption->passed, &all[i]);
    }
    if (!adoption_check(adoption, diags, request->force))
        return NULL;
    return adoption->adopted.count == 0 || add_steps(adoption, diags) ? adoption : NULL;
}
