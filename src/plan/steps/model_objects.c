#include "plan/steps/model_objects.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/claims.h"
#include "plan/replay/fill.h"
#include "plan/scope.h"
#include "plan/steps/common.h"
#include "plan/steps/placement.h"
#include "resource/render.h"

static void add_model_drop(Plan *plan, const PlanEntry *entry, const Relation *live)
{
    if (!live)
        return;
    Privilege privilege = relation_is(live, "Dictionary")            ? MAY_DROP_DICTIONARY
                          : text_equal(relation_kind(live), "table") ? MAY_DROP_TABLE
                                                                     : MAY_DROP_VIEW;
    add_drop(&plan->workflow, plan->catalog, PHASE_TEARDOWN, live->name)->grants =
        (Grants){privilege, .relation = live->name};
    PUSH(plan->arena, plan->teardown,
         (ObjectAction){live->name, relation_kind(live), .model = entry->model});
}

void add_model_relation_drop(Plan *plan, const PlanEntry *entry)
{
    add_model_all_table_drop(plan, entry);
    add_model_drop(plan, entry, entry->live);
}

void add_model_view_drops(Plan *plan, const PlanEntry *entry)
{
    add_model_drop(plan, entry, entry->live_view);
    add_model_drop(plan, entry, dead_letters_live_view(plan, entry->model));
}

Statement object_creation(Plan *plan, const Object *object)
{
    const Model *model = object->model;
    Render how = plan_render(plan);
    how.engine = object->type == OBJECT_TABLE ? placement_engine(plan, model->engine) : NULL;
    how.comment =
        stamp_described(plan->arena, plan->catalog->claims, object->name, model->description);
    how.replaces = how.is_filled = plan->fills_first;
    Statement creation = creation_statement(plan, PHASE_REALIZATION, "realize", object->name,
                                            object->create(&how, object));
    how.secrets = SECRETS_REVEALED;
    creation.secret_sql = object_has_secret(object) ? object->create(&how, object) : NULL;
    creation.grants = (Grants){object->type == OBJECT_TABLE        ? MAY_USE_TABLE
                               : object->type == OBJECT_DICTIONARY ? MAY_CREATE_DICTIONARY
                                                                   : MAY_CREATE_VIEW,
                               object->name, how.engine};
    /* On every shard, it would pull every row. */
    if (model_is_pulled(model) && object->name == model->view)
        creation.nodes = NODES_HOME;
    return creation;
}

static void note_creation(Plan *plan, const Object *object)
{
    PUSH(plan->arena, plan->creation,
         (ObjectAction){object->name, object_type_name(object->type), object->model});
}

void add_model_relation(Plan *plan, const PlanEntry *entry)
{
    const Model *model = entry->model;
    Objects objects = model_objects(plan->arena, model, plan->catalog->topology.cluster);
    EACH(i, objects) {
        const Object *object = &objects.items[i];
        if (object->type == OBJECT_MATERIALIZED_VIEW)
            continue;
        if (object->type == OBJECT_DISTRIBUTED_TABLE)
            add_all_table(plan, PHASE_REALIZATION, model->relation)->grants =
                (Grants){MAY_USE_TABLE, object->name, LITERAL("Distributed")};
        else
            workflow_add(&plan->workflow, object_creation(plan, object));
        note_creation(plan, object);
    }
}

void add_model_view(Plan *plan, const PlanEntry *entry)
{
    Objects objects = model_objects(plan->arena, entry->model, false);
    for (size_t i = objects.count; i-- > 0;) {
        if (objects.items[i].type != OBJECT_MATERIALIZED_VIEW)
            continue;
        workflow_add(&plan->workflow, object_creation(plan, &objects.items[i]));
        note_creation(plan, &objects.items[i]);
    }
}

void add_loading(Plan *plan, const Model *model)
{
    if (model->seed) {
        add_replay(plan, (Replay){model, ROWS_LOADED, model->path, .nodes = NODES_HOME});
        add_catching_up(plan, PHASE_REPLAY, model->relation);
        return;
    }
    Statement load = plan_statement(
        plan, PHASE_REPLAY, "load", model->name,
        SQL_FORMAT(plan->arena, "SELECT count() FROM ?", plan_table(plan, model->relation)));
    load.step.doing = text_format(plan->arena, "load dictionary '%s'", model->name);
    load.nodes = NODES_EVERY;
    load.is_long = true;
    workflow_add(&plan->workflow, load);
}

void model_note_replacement(Plan *plan, const PlanEntry *entry)
{
    const Relation *old[] = {agreement_all_table(plan->catalog, entry->model->relation),
                             entry->live};
    for (size_t i = 0; i < COUNT(old); i++) {
        if (old[i] && (entry->model->kind->has_table || old[i] == entry->live))
            PUSH(plan->arena, plan->teardown,
                 (ObjectAction){old[i]->name, relation_kind(old[i]), .model = entry->model});
    }
    Objects objects = model_objects(plan->arena, entry->model, plan->catalog->topology.cluster);
    for (size_t i = 0; entry->model->kind->has_table && i < objects.count; i++) {
        if (objects.items[i].type != OBJECT_MATERIALIZED_VIEW)
            note_creation(plan, &objects.items[i]);
    }
}

void add_model_all_table_drop(Plan *plan, const PlanEntry *entry)
{
    if (!entry->model->into)
        add_model_drop(plan, entry, agreement_all_table(plan->catalog, entry->model->relation));
}
