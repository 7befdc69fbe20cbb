/* Steps that drop or create one object. */
#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/claims.h"
#include "plan/common_steps.h"
#include "plan/dead_letters.h"
#include "plan/placement.h"
#include "plan/steps.h"
#include "resource/render.h"

Step *add_step(Plan *plan, Phase phase, const char *verb, const char *subject, const char *sql)
{
    return workflow_add(&plan->workflow, phase, verb, subject, sql);
}

Step *add_drop(Plan *plan, Phase phase, const char *name)
{
    return workflow_add_drop(&plan->workflow, plan->catalog, phase, name);
}

/* A user who may not see the inserts cannot wait for them; the plan has said so. */
Step *add_drain(Plan *plan, const Strings *consumers)
{
    return workflow_add_drain(&plan->workflow, plan->catalog, consumers);
}

static void add_model_drop(Plan *plan, const PlanEntry *entry, const Relation *live)
{
    if (!live)
        return;
    add_drop(plan, PHASE_TEARDOWN, live->name);
    PUSH(plan->arena, plan->teardown,
         (Action){live->name, relation_kind(live), .model = entry->model});
}

void add_model_relation_drop(Plan *plan, const PlanEntry *entry)
{
    add_model_drop(plan, entry, agreement_all_table(plan->catalog, entry->model->relation));
    add_model_drop(plan, entry, entry->live);
}

void add_model_view_drops(Plan *plan, const PlanEntry *entry)
{
    add_model_drop(plan, entry, entry->live_view);
    add_model_drop(plan, entry, dead_letters_live_view(plan, entry->model));
}

void make_conditional(Plan *plan, size_t first, const char *flag)
{
    for (size_t i = first; i < plan->workflow.steps.count; i++)
        plan->workflow.steps.items[i]->only_if = flag;
}

static void add_creation(Plan *plan, const Object *object)
{
    const Model *model = object->model;
    Render how = plan_render(plan);
    how.engine = object->type == OBJECT_TABLE ? placement_engine(plan, model->engine) : NULL;
    how.comment = stamp_text(plan->arena, plan->catalog->claims, object->name);
    Step *step =
        add_step(plan, PHASE_REALIZATION, "realize", object->name, object->create(&how, object));
    step->doing = text_format(plan->arena, "create '%s'", object->name);
    how.secrets = SECRETS_REVEALED;
    step->secret_sql = model_reads_pulled_source(model) ? object->create(&how, object) : NULL;
    /* On every shard, it would pull every row. */
    if (model_is_pulled(model) && object->name == model->view)
        step->nodes = NODES_HOME;
    PUSH(plan->arena, plan->creation,
         (Action){object->name, object_type_name(object->type), model, how.engine});
}

void add_model_relation(Plan *plan, const PlanEntry *entry)
{
    const Model *model = entry->model;
    Objects objects = model_objects(plan->arena, model, plan->catalog->topology.cluster);
    EACH(i, objects) {
        const Object *object = &objects.items[i];
        if (object->type == OBJECT_DISTRIBUTED_TABLE) {
            add_all_table(plan, PHASE_REALIZATION, model->relation);
            PUSH(plan->arena, plan->creation,
                 (Action){object->name, "table", model, "Distributed"});
        } else if (object->type != OBJECT_MATERIALIZED_VIEW) {
            add_creation(plan, object);
        }
    }
}

void add_model_view(Plan *plan, const PlanEntry *entry)
{
    Objects objects = model_objects(plan->arena, entry->model, false);
    for (size_t i = objects.count; i-- > 0;) {
        if (objects.items[i].type == OBJECT_MATERIALIZED_VIEW)
            add_creation(plan, &objects.items[i]);
    }
}
