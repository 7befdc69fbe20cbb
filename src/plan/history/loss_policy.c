#include "plan/history/loss_policy.h"

#include "plan/codes.h"
#include "plan/cutover.h"
#include "plan/steps/notes.h"
#include "plan/steps/optional_records.h"

static void report(Plan *plan, const PlanEntry *entry, TableNotes *losses)
{
    const Handover *handover = entry->root ? plan_first_handover(plan, entry) : NULL;
    PlanWarning *warning = plan_warn(plan, entry->model, CODE_HISTORY_EXPIRED,
                                     model_ordinary_name(entry->model), "%s", entry->loss);
    warning->other = handover ? handover->anchor.name : NULL;
    warning->hint = entry->history ? NULL : plan->cutover->keeping_hint(plan, entry);
    if (warning->code)
        PUSH(plan->arena, *losses, (TableNote){entry->model->relation, entry->loss});
}

/* Tables with older rows come last, so a script that keeps one message for each code gets theirs.
 */
void losses_report(Plan *plan)
{
    TableNotes losses = {0};
    for (int older = 0; older <= 1; older++) {
        EACH(i, plan->entries) {
            if (plan->entries.items[i]->loss && plan->entries.items[i]->has_older_rows == older)
                report(plan, plan->entries.items[i], &losses);
        }
    }
    if (!plan->closing_notes)
        return;
    INSIDE(&plan->workflow, plan->closing_notes)
        add_notes(plan, NOTE_LOSES_HISTORY, &losses, table_refused(plan, NOTES_TABLE));
}

Strings losses_unaccepted(const Plan *plan)
{
    Strings names = {0};
    EACH(i, plan->entries) {
        const PlanEntry *entry = plan->entries.items[i];
        if (entry->loss && !plan_allows(plan, entry->model, CODE_HISTORY_EXPIRED))
            PUSH(plan->arena, names, entry->model->name);
    }
    return names;
}

void losses_carry_over(const Plan *from, Plan *to)
{
    EACH(i, from->entries) {
        const PlanEntry *entry = from->entries.items[i];
        to->entry_of[entry->model->index]->loss = entry->loss;
        to->entry_of[entry->model->index]->has_older_rows = entry->has_older_rows;
    }
}

bool losses_refuse_build(const Plan *plan)
{
    return plan->project->config->refuses_history_loss && !plan->request.allows_history_loss;
}

/* A deployment loses nothing until it is promoted, but a landing table is altered at once. */
bool losses_check(const Plan *plan, Diags *diags)
{
    size_t errors = diags->errors;
    for (size_t i = 0; losses_refuse_build(plan) && i < plan->warnings.count; i++) {
        const PlanWarning *warning = &plan->warnings.items[i];
        if (!plan->request.is_build || !plan_warning_is_of_loss(plan, warning))
            continue;
        Diag *diag = diag_error(diags, CODE_LOSS_REFUSED, NOWHERE, "%s", warning->message);
        diag_note(diag, NOWHERE, "the project says history_loss = \"refuse\"; nothing was changed");
        diag_hint(diag, "%s%sto accept the loss, add --allow-history-loss",
                  warning->hint ? warning->hint : "", warning->hint ? "; " : "");
    }
    return diags->errors == errors;
}
