#include "plan/steps/dead_letter_table.h"

#include "base/text.h"
#include "catalog/agreement.h"
#include "plan/replay/fill.h"
#include "plan/steps/placement.h"
#include "resource/quarantine_query.h"
#include "resource/render.h"

void add_dead_letter_table(Plan *plan)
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
    how.engine = live ? sql_parsed(live->engine_sql) : placement_engine(plan, "MergeTree()");
    if (live) {
        add_missing_copies(plan, live, render_dead_letter_table(&how));
    } else {
        Statement creation = plan_statement(plan, PHASE_PREPARATION, "prepare_dead_letters", NULL,
                                            render_dead_letter_table(&how));
        creation.step.doing = text_format(plan->arena, "create '%s'", how.dead_letters);
        creation.is_bookkeeping = true;
        workflow_add(&plan->workflow, creation);
    }
    if (agreement_all_flaw(plan->catalog, how.dead_letters, how.dead_letters))
        add_all_table(plan, PHASE_PREPARATION, how.dead_letters);
}

void add_letters_transfer(Plan *plan, const PlanEntries *entries, const char *from)
{
    Models models = {0};
    EACH(i, *entries) {
        if (entries->items[i]->model->dead_letter_view)
            PUSH(plan->arena, models, entries->items[i]->model);
    }
    if (models.count == 0)
        return;
    Render how = plan_render(plan);
    how.letters_to = from;
    Strings names = models_names(plan->arena, &models);
    FillStep transfer = fill_step(plan, models.items[0], ROWS_REJECTED, from,
                                  render_letters_transfer(&how, &names));
    transfer.statement.nodes = NODES_EVERY;
    workflow_add_fill(&plan->workflow, transfer);
}
