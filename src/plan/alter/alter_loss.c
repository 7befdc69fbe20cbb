#include "plan/alter/alter_loss.h"

#include "plan/codes.h"
#include "schema/table_alter.h"

static void warn_of_edit(Plan *plan, const PlanEntry *entry, const TableDifference *edit)
{
    const Relation *table = entry->live;
    if (edit->part == PART_COLUMN && !edit->after)
        plan_warn(plan, entry->model, CODE_HISTORY_EXPIRED, table->name,
                  "'%s' loses the values of '%s' for good, even if the column was only renamed",
                  table->name, edit->name);
    else if (edit->part == PART_TTL && table_diff_find(&entry->change.by_hand, edit) &&
             ttl_may_shorten(plan->arena, table->ttl, edit->after))
        plan_warn(plan, entry->model, CODE_RETENTION_SHORTENED, table->name,
                  "'%s' loses the rows that are past its new TTL; by hand, it had been given %s",
                  table->name, table->ttl ? table->ttl : "none");
}

void alter_losses_warn(Plan *plan)
{
    EACH(i, plan->altered) {
        const PlanEntry *entry = plan->altered.items[i];
        for (size_t j = 0; entry->live->rows > 0 && j < entry->change.edits.count; j++)
            warn_of_edit(plan, entry, &entry->change.edits.items[j]);
    }
}
