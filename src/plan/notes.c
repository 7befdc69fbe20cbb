#include "plan/notes.h"

#include "plan/common_steps.h"
#include "plan/steps.h"
#include "sql/quote.h"

void notes_add(Plan *plan, const char *note, const Settings *tables)
{
    Arena *arena = plan->arena;
    Strings rows = {0};
    EACH(i, *tables)
        PUSH(
            arena, rows,
            SQL_FORMAT(arena, "(?, ?)", TEXT(tables->items[i].name), TEXT(tables->items[i].value)));
    if (rows.count == 0)
        return;
    add_table_if_absent(plan, NOTES_TABLE);
    add_record(plan, PHASE_BOUNDARY, "note", note, NOTES_TABLE,
               SQL_FORMAT(arena,
                          "INSERT INTO ? (note, invocation_id, noted_at, relation, detail)\n"
                          "SELECT ?, {" PARAMETER_RUN_ID
                          ":String}, now64(3), untuple(arrayJoin([\n  ?]))",
                          RAW(metadata_table(plan->catalog, NOTES_TABLE)), TEXT(note),
                          RAW(strings_join(arena, &rows, ",\n  "))))
        ->parameter = PARAMETER_RUN_ID;
}
