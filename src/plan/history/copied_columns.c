#include "plan/history/copied_columns.h"

#include "base/text.h"
#include "sql/type_facts.h"

static bool is_wider_integer(Arena *arena, const TableDifference *edit)
{
    TypeFacts before = sql_type_facts(arena, edit->before),
              after = sql_type_facts(arena, edit->after);
    return before.family == TYPE_INTEGER && after.family == TYPE_INTEGER && !before.is_state &&
           !after.is_state && before.is_unsigned == after.is_unsigned &&
           before.is_nullable <= after.is_nullable && before.bits <= after.bits;
}

const char *loss_in_columns(Arena *arena, const PlanEntry *entry)
{
    EACH(i, entry->change.edits) {
        const TableDifference *edit = &entry->change.edits.items[i];
        if (edit->part != PART_COLUMN || !edit->before)
            continue;
        if (!edit->after)
            return text_format(arena,
                               "loses the values of '%s' in its older rows, which are copied by "
                               "column name",
                               edit->name);
        if (!is_wider_integer(arena, edit))
            return text_format(arena,
                               "may lose values of '%s' in its older rows, which are converted "
                               "from %s to %s",
                               edit->name, edit->before, edit->after);
    }
    return NULL;
}
