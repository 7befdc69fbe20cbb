#include "plan/rewire/rewire_records.h"

#include "base/text.h"
#include "catalog/claims.h"
#include "plan/steps/model_records.h"
#include "plan/steps/optional_records.h"

void add_stamp(Rewiring *rewiring, const char *relation, const char *comment, bool while_still)
{
    Plan *plan = rewiring->plan;
    Statement stamp = plan_statement(plan, PHASE_REALIZATION, "stamp", relation,
                                     SQL_FORMAT(plan->arena, "ALTER TABLE ? MODIFY COMMENT ?",
                                                plan_table(plan, relation), TEXT(comment)));
    stamp.step.doing = text_format(plan->arena, "stamp '%s'", relation);
    INSIDE(&plan->workflow, while_still ? &rewiring->while_still : &rewiring->afterwards)
        workflow_add(&plan->workflow, stamp);
}

void add_copy_removal(Rewiring *rewiring, const char *name)
{
    Plan *plan = rewiring->plan;
    Statement drop =
        plan_statement(plan, PHASE_TEARDOWN, "drop_copy_of", name,
                       SQL_FORMAT(plan->arena, "DROP TABLE IF EXISTS ?", plan_table(plan, name)));
    drop.settings = work_drop_settings;
    PUSH(plan->arena, drop.settings, despite_dictionaries);
    INSIDE(&plan->workflow, &rewiring->afterwards)
        workflow_add(&plan->workflow, drop);
}

PlanEntry *stamped_entry(Plan *plan, const Change *change)
{
    const Model *model = change->model;
    Relation *stamped = NEW(plan->arena, Relation);
    *stamped =
        (Relation){.name = model->relation,
                   .comment = stamp_text(plan->arena, plan->catalog->claims, model->relation)};
    PlanEntry *entry = NEW(plan->arena, PlanEntry);
    *entry = (PlanEntry){model, .change = *change, .live = stamped, .is_kept = true};
    return entry;
}

void add_rewired_records(Rewiring *rewiring, const PlanEntries *entries)
{
    Plan *plan = rewiring->plan;
    EACH(i, *entries)
        PUSH(plan->arena, rewiring->models, entries->items[i]->model->name);
    INSIDE(&plan->workflow, &rewiring->afterwards) {
        add_manifest_record(plan);
        add_fingerprints(plan, entries);
        WHEN(&plan->workflow, rewiring->spoiled)
            add_unfinished_marks(plan, entries);
    }
}
