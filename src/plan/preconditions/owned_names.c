#include "plan/preconditions/owned_names.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/ownership.h"
#include "plan/changes/flaws.h"
#include "plan/changes/source_state.h"
#include "plan/cutover.h"
#include "plan/scope.h"
#include "resource/inbox.h"
#include "resource/source_kind.h"

typedef struct {
    const Plan *plan;
    Diags *diags;
    Map sources; /* those that have been checked, by name */
} NameCheck;

static bool check_name(const NameCheck *check, const Model *model, const Relation *holder,
                       const char *remedy)
{
    const Catalog *catalog = check->plan->catalog;
    Owner owner = owner_of(catalog, holder, model);
    if (owner.kind == OWNER_THIS_PROJECT)
        return true;
    /* cutover/stable_view.c has reported a table in the place of a stable view. */
    if (owner.kind == OWNER_UNKNOWN && !check->plan->cutover->replaces_in_place &&
        check->plan->entry_of[model->index] && text_equal(holder->name, model->relation) &&
        !relation_is(holder, "View"))
        return false;
    if (owner.kind == OWNER_UNKNOWN && model->pipeline->mode == MODE_DIRECT &&
        text_equal(holder->name, model->relation))
        remedy = text_format(catalog->arena,
                             "if it is what the model describes, 'stb adopt' takes it over, and "
                             "with --force in any case; or else %s",
                             remedy);
    owner_refuse(check->diags, model->span, catalog, holder, owner,
                 text_format(catalog->arena, "model '%s' needs its name", model->name), remedy);
    return false;
}

/* One finding is enough for a model. `entry` is NULL outside the scope. */
static void check_model(const NameCheck *check, const Model *model, const PlanEntry *entry)
{
    const Plan *plan = check->plan;
    const Catalog *catalog = plan->catalog;
    const char *other_relation = "give the model another relation_name";
    const char *other_name = "rename the model's file";
    bool is_direct = model->pipeline->mode == MODE_DIRECT;
    const Relation *view = !is_direct ? NULL
                           : entry    ? entry->live_view
                                      : catalog_relation(catalog, model->view);
    const Relation *relation = catalog_relation(catalog, model->relation);
    bool is_view_taken = owner_of(catalog, view, model).kind != OWNER_THIS_PROJECT;
    bool is_own =
        check_name(check, model, relation,
                   is_view_taken ? "rename the model's file, and any relation_name in it"
                                 : other_relation) &&
        (!is_view_taken || check_name(check, model, view, other_name)) &&
        check_name(check, model, agreement_all_table(catalog, model->relation), other_relation) &&
        check_name(check, model, is_direct ? dead_letters_live_view(plan, model) : NULL,
                   other_name);
    /* With --deployment-id, these may exist too. */
    if (is_own && entry && !is_direct)
        check_name(check, model, entry->live, "leave out --deployment-id");
}

/* That is for source_plans_find to report. */
static bool is_misdirected(const Source *source, const Relation *view)
{
    return text_equal(view->name, source->kafka.view) &&
           !(view->target && source_lands_in(source->name, view->target->name));
}

/* Two projects may declare one source, and the second then reads what the first one lands. */
static bool is_only_read(const Plan *plan, const Source *source)
{
    return !source_lacks_objects(plan->catalog, source) &&
           source_drifted_settings(plan->catalog, source).count == 0 &&
           !cluster_source_flaw(plan->catalog, source) && !inbox_flaw(plan->catalog, source);
}

static void check_source(NameCheck *check, const Source *source)
{
    const Catalog *catalog = check->plan->catalog;
    if (!source_is_managed(source) || map_get(&check->sources, source->name))
        return;
    map_put(&check->sources, source->name, source);
    const Relation *objects[] = {catalog_relation(catalog, source->relation),
                                 catalog_relation(catalog, source->kafka.table),
                                 catalog_relation(catalog, source->kafka.view),
                                 agreement_all_table(catalog, source->relation)};
    for (size_t i = 0; i < COUNT(objects); i++) {
        Owner owner = owner_of_source_object(catalog, objects[i], source);
        if (owner.kind == OWNER_THIS_PROJECT ||
            (owner.kind == OWNER_OTHER_PROJECT && is_only_read(check->plan, source)))
            continue;
        if (owner.kind == OWNER_UNKNOWN && is_misdirected(source, objects[i]))
            return;
        owner_refuse(check->diags, source->span, catalog, objects[i], owner,
                     text_format(catalog->arena, "source '%s' needs its name", source->name),
                     "rename the source");
        return;
    }
}

bool ownership_check(const Plan *plan, Diags *diags)
{
    size_t errors = diags->errors;
    NameCheck check = {plan, diags, .sources.arena = plan->arena};
    bool *is_used = NEW_ARRAY(plan->arena, bool, plan->project->models.count);
    EACH(i, plan->prerequisites) {
        const Model *model = plan->prerequisites.items[i].input->model;
        if (model)
            is_used[model->index] = true;
    }
    EACH(i, plan->rebound)
        is_used[plan->rebound.items[i]->index] = true;
    EACH(i, plan->project->models) {
        const Model *model = plan->project->models.items[i];
        if (!is_used[i] && !plan->compared[i])
            continue;
        check_model(&check, model, plan->entry_of[i]);
        check_source(&check, model->source);
        EACH(j, model->inputs)
            check_source(&check, model->inputs.items[j].source);
    }
    return diags->errors == errors;
}
