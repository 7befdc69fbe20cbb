/* Steps that drop or create one object. */
#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/claims.h"
#include "compile/render.h"
#include "compile/shards.h"
#include "plan/common_steps.h"
#include "plan/dead_letters.h"
#include "plan/placement.h"
#include "plan/planner.h"
#include "plan/steps.h"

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

bool reads_postgres(const Model *model)
{
    EACH(i, model->inputs) {
        const Source *source = model->inputs.items[i].source;
        if (source && source->kind == SOURCE_POSTGRES)
            return true;
    }
    return false;
}

static Step *add_creation(Plan *plan, const Model *model, const char *name, const char *kind,
                          char *(*render)(const Render *, const Model *))
{
    Render how = plan_render(plan);
    how.engine = model->kind == MODEL_TABLE ? placement_engine(plan, model->engine) : NULL;
    how.comment = stamp_text(plan->arena, plan->catalog->claims, name);
    Step *step = add_step(plan, PHASE_REALIZATION, "realize", name, render(&how, model));
    step->doing = text_format(plan->arena, "create '%s'", name);
    how.secrets = SECRETS_REVEALED;
    step->secret_sql = reads_postgres(model) ? render(&how, model) : NULL;
    PUSH(plan->arena, plan->creation,
         (Action){name, kind, model, text_equal(kind, "table") ? how.engine : NULL});
    return step;
}

void add_model_relation(Plan *plan, const PlanEntry *entry)
{
    const Model *model = entry->model;
    if (model->kind == MODEL_VIEW) {
        add_creation(plan, model, model->relation, "view", render_terminal_view);
        return;
    }
    add_creation(plan, model, model->relation, "table", render_model_table);
    add_all_table(plan, PHASE_REALIZATION, model->relation);
    if (plan->catalog->topology.cluster)
        PUSH(
            plan->arena, plan->creation,
            (Action){shards_all_name(plan->arena, model->relation), "table", model, "Distributed"});
}

/* The view of the bad rows comes first, so that no insert feeds the table and misses those. */
void add_model_view(Plan *plan, const PlanEntry *entry)
{
    if (entry->model->dead_letter_view)
        add_creation(plan, entry->model, entry->model->dead_letter_view, "materialized_view",
                     render_dead_letter_view);
    Step *step = add_creation(plan, entry->model, entry->model->view, "materialized_view",
                              render_model_materialized_view);
    /* On every shard, it would pull every row. */
    if (change_refresh_clause(plan->arena, entry->model))
        step->nodes = NODES_HOME;
}
