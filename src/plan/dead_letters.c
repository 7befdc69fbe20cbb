#include "plan/dead_letters.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "catalog/deployment_names.h"
#include "plan/common_steps.h"
#include "plan/history.h"
#include "plan/placement.h"
#include "plan/steps.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"
#include "sql/quote.h"

const Relation *dead_letters_view_of(Arena *arena, const Catalog *catalog, const Model *model,
                                     const char *id)
{
    const char *name = text_format(arena, "mv__%s" DEAD_LETTERS_SUFFIX, model->name);
    const Relation *view = catalog_relation(catalog, id ? physical_name(arena, name, id) : name);
    /* The name is also that of the view of a model called <name>__dead_letters. */
    return view && view->target && metadata_is(view->target->name, DEAD_LETTERS_TABLE) ? view
                                                                                       : NULL;
}

const Relation *dead_letters_live_view(const Plan *plan, const Model *model)
{
    if (model->dead_letter_view || plan->staging)
        return catalog_relation(plan->catalog, model->dead_letter_view);
    return dead_letters_view_of(plan->arena, plan->catalog, model, NULL);
}

bool dead_letters_differ(const Plan *plan, const Model *model)
{
    const Relation *view = dead_letters_live_view(plan, model);
    return model->dead_letter_view ? !view || !catalog_metadata(plan->catalog, DEAD_LETTERS_TABLE)
                                   : view != NULL;
}

const char *dead_letters_flaw(const Catalog *catalog, const Relation *view)
{
    const Relation *table = catalog_metadata(catalog, DEAD_LETTERS_TABLE);
    if (!view || !table)
        return NULL;
    const char *flaw = agreement_flaw(catalog->arena, table->absent_on.count > 0 ? table : view);
    return flaw ? flaw : agreement_all_flaw(catalog, table->name, table->name);
}

void dead_letters_add_table(Plan *plan)
{
    bool is_needed = false;
    EACH(i, plan->entries)
        is_needed |= plan->entries.items[i]->model->dead_letter_view != NULL;
    EACH(i, plan->sources)
        is_needed |= plan->sources.items[i]->has_inbox || plan->sources.items[i]->is_upgraded;
    if (!is_needed)
        return;
    const Relation *live = catalog_metadata(plan->catalog, DEAD_LETTERS_TABLE);
    Render how = plan_render(plan);
    how.engine = live ? live->engine_sql : placement_engine(plan, "MergeTree()");
    if (live) {
        add_missing_copies(plan, live, render_dead_letter_table(&how));
    } else {
        Step *step = add_step(plan, PHASE_PREPARATION, "prepare_dead_letters", NULL,
                              render_dead_letter_table(&how));
        step->doing = text_format(plan->arena, "create '%s'", how.dead_letters);
        step->is_bookkeeping = true;
    }
    if (agreement_all_flaw(plan->catalog, how.dead_letters, how.dead_letters))
        add_all_table(plan, PHASE_PREPARATION, how.dead_letters);
}

void dead_letters_add_replay(Plan *plan, const Step *replay)
{
    const Model *model = replay->model;
    if (!model->dead_letter_view)
        return;
    Render how = plan_render(plan);
    how.stand_in = render_in_place_of_driver;
    how.context = (void *)history_query(plan, replay->handover, model);
    Step *step = add_step(plan, PHASE_REPLAY, "quarantine", model->name,
                          SQL_FORMAT(plan->arena,
                                     "INSERT INTO ? (model_name, failed_columns, payload,\n"
                                     "  kafka_partition, kafka_offset, quarantined_at)\n?",
                                     RAW(metadata_table(plan->catalog, DEAD_LETTERS_TABLE)),
                                     RAW(replay_confine_settings(
                                         plan->arena, model, render_dead_letters(&how, model)))));
    step->kind = STEP_QUARANTINE;
    step->doing = text_format(plan->arena, "record the bad rows of model '%s'", model->name);
    step->nodes = replay->nodes;
    step->settings = replay->settings;
    step->only_if = replay->only_if;
    step->asks_own_node = replay->asks_own_node;
    step->is_long = true;
    step->handover = replay->handover;
    step->model = model;
}
