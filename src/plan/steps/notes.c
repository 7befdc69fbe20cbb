#include "plan/steps/notes.h"

#include "plan/steps/optional_records.h"
#include "sql/quote.h"

void add_notes(Plan *plan, const char *note, const TableNotes *tables, const Condition *unless)
{
    Arena *arena = plan->arena;
    SqlList rows = {0};
    EACH(i, *tables)
        PUSH(arena, rows,
             SQL_FORMAT(arena, "(?, ?)", TEXT(tables->items[i].table),
                        TEXT(tables->items[i].detail)));
    if (rows.count == 0)
        return;
    add_table_if_absent(plan, NOTES_TABLE);
    Sql sql =
        SQL_FORMAT(arena,
                   "INSERT INTO ? (note, invocation_id, noted_at, relation, detail)\n"
                   "SELECT ?, {" PARAMETER_RUN_ID ":String}, now64(3), untuple(arrayJoin([\n  ?]))",
                   metadata_table(plan->catalog, NOTES_TABLE), TEXT(note),
                   sql_join(arena, &rows, LITERAL(",\n  ")));
    UNLESS(&plan->workflow, unless)
        add_record(plan, PHASE_BOUNDARY, "note", note, NOTES_TABLE, sql)->statement.parameter =
            &run_id_parameter;
}
