#include "plan/fill_first/shadows.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "catalog/dependants.h"
#include "plan/renaming.h"
#include "plan/steps/placement.h"
#include "resource/all_table.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "resource/source_kind.h"

/* The number keeps the names apart, and the model's own helps whoever reads an error. */
static void rename_model(const Plan *plan, Model *model)
{
    if (!plan->entry_of[model->index])
        return;
    const char *name = text_format(plan->arena, "%zu_%.80s", model->index + 1, model->name);
    model->alias = model_ordinary_name(model);
    model->relation = text_format(plan->arena, WORK_PREFIX "new_%s", name);
    if (model->view)
        model->view = text_format(plan->arena, WORK_PREFIX "feed_%s", name);
    if (model->dead_letter_view)
        model->dead_letter_view = text_format(plan->arena, WORK_PREFIX "bad_%s", name);
}

void shadows_name(Plan *plan)
{
    plan->shadows = manifest_renamed(plan, plan->manifest, rename_model);
}

const Model *shadow_of(const Plan *plan, const PlanEntry *entry)
{
    return plan->shadows->models.items[entry->model->index];
}

static Statement *add_object(Plan *plan, Render how, const Object *object, const char *verb)
{
    const Model *model = object->model;
    Statement creation =
        plan_statement(plan, PHASE_PREPARATION, verb, model->name, object->create(&how, object));
    creation.step.doing = text_format(
        plan->arena, "create the new %s of model '%s'",
        object->type == OBJECT_MATERIALIZED_VIEW ? "view" : object_type_name(object->type),
        model->name);
    how.secrets = SECRETS_REVEALED;
    creation.secret_sql = object_has_secret(object) ? object->create(&how, object) : NULL;
    creation.grants =
        (Grants){object->type == OBJECT_TABLE        ? MAY_USE_TABLE | MAY_DROP_TABLE
                 : object->type == OBJECT_DICTIONARY ? MAY_CREATE_DICTIONARY | MAY_DROP_DICTIONARY
                                                     : MAY_CREATE_VIEW | MAY_DROP_VIEW,
                 object->name, how.engine};
    return workflow_add(&plan->workflow, creation);
}

void add_shadow_twin(Plan *plan, const PlanEntry *entry, const char *name)
{
    Model twin = *shadow_of(plan, entry);
    twin.relation = name;
    Objects objects = model_objects(plan->arena, &twin, false);
    Render how = plan_render(plan);
    how.replaces = twin.kind->is_looked_up;
    if (twin.kind->has_table)
        how.engine = placement_engine_for(plan, twin.engine, entry->model->relation);
    how.comment = stamp_described(plan->arena, plan->catalog->claims, entry->model->relation,
                                  twin.description);
    add_object(plan, how, &objects.items[0], "prepare_shadow_of");
}

void add_shadow_table(Plan *plan, const PlanEntry *entry)
{
    add_shadow_twin(plan, entry, shadow_of(plan, entry)->relation);
}

static bool has_letters(const Plan *plan)
{
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->model->dead_letter_view)
            return true;
    }
    return false;
}

static bool has_all_table(const Plan *plan, const PlanEntry *entry)
{
    return plan->catalog->topology.cluster && entry->model->kind->has_table;
}

void add_shadows(Plan *plan)
{
    Render how = plan_render(plan);
    how.dead_letters = SHADOW_LETTERS;
    if (has_letters(plan))
        workflow_add(&plan->workflow,
                     creation_statement(plan, PHASE_PREPARATION, "prepare", SHADOW_LETTERS,
                                        render_dead_letter_table(&how)));
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (!entry->model->into)
            add_shadow_table(plan, entry);
        if (has_all_table(plan, entry))
            add_all_table(plan, PHASE_PREPARATION, shadow_of(plan, entry)->relation);
    }
}

/* A refresh that replaces its table passes no rows on, so neither does the pull that stands for it.
 */
bool shadow_has_view(const Plan *plan, const PlanEntry *entry)
{
    const Input *driving = entry->model->driving;
    const PlanEntry *parent = driving ? plan_entry(plan, driving) : NULL;
    return parent && !model_is_replaced_whole(parent->model);
}

void add_shadow_views(Plan *plan, const PlanEntry *entry, Sql filter, const Parameter *parameter)
{
    Objects objects = model_objects(plan->arena, shadow_of(plan, entry), false);
    Render how = plan_render(plan);
    how.letters_to = SHADOW_LETTERS;
    how.filter = filter;
    for (size_t i = objects.count; shadow_has_view(plan, entry) && i-- > 0;) {
        if (objects.items[i].type == OBJECT_MATERIALIZED_VIEW)
            add_object(plan, how, &objects.items[i], "prepare_view_of")->parameter = parameter;
    }
}

static Statement *add_drop_of(Plan *plan, Phase phase, const char *name, bool is_dictionary)
{
    Statement drop = plan_statement(plan, phase, "drop", name,
                                    drop_sql(plan->arena, plan_table(plan, name), is_dictionary));
    if (plan_has_dictionaries(plan))
        PUSH(plan->arena, drop.settings, despite_dictionaries);
    EACH(i, work_drop_settings)
        PUSH(plan->arena, drop.settings, work_drop_settings.items[i]);
    /* Only other work objects name it. */
    if (plan->catalog->dependants->checks_naming)
        PUSH(plan->arena, drop.settings, (Setting){"check_referential_table_dependencies", "0"});
    return workflow_add(&plan->workflow, drop);
}

void add_shadow_drop(Plan *plan, Phase phase, const char *name)
{
    add_drop_of(plan, phase, name, false)->dropped_work = plan_table(plan, name);
}

void add_shadow_view_drops(Plan *plan, Phase phase, const PlanEntry *entry)
{
    const Model *shadow = shadow_of(plan, entry);
    if (!shadow_has_view(plan, entry))
        return;
    add_shadow_drop(plan, phase, shadow->view);
    if (shadow->dead_letter_view)
        add_shadow_drop(plan, phase, shadow->dead_letter_view);
}

/* A table that was swapped out may take long to drop, so it has a statement of its own. */
void add_shadow_drops(Plan *plan)
{
    EACH(i, plan->entries)
        add_shadow_view_drops(plan, PHASE_FINALIZATION, plan->entries.items[i]);
    for (size_t i = plan->entries.count; i-- > 0;) {
        const char *name = shadow_of(plan, plan->entries.items[i])->relation;
        if (has_all_table(plan, plan->entries.items[i]))
            add_shadow_drop(plan, PHASE_FINALIZATION, shards_all_name(plan->arena, name));
        if (!plan->entries.items[i]->model->into)
            add_drop_of(plan, PHASE_FINALIZATION, name,
                        plan->entries.items[i]->model->kind->is_looked_up);
    }
    if (has_letters(plan))
        add_shadow_drop(plan, PHASE_FINALIZATION, SHADOW_LETTERS);
}
