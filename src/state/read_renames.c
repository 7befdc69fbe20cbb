#include "state/read_renames.h"

#include "base/text.h"
#include "state/records.h"

RenameNotes rename_notes_read(Client *client, const Catalog *catalog, Reply *reply)
{
    Rows rows = records_select_if_allowed(
        client, catalog, NOTES_TABLE, 4,
        LITERAL("note, relation, detail, toUnixTimestamp64Milli(noted_at)"),
        LITERAL("WHERE note IN ('" NOTE_RELATION_RENAMED "', '" NOTE_MODEL_RENAMED
                "') ORDER BY noted_at"),
        reply);
    RenameNotes notes = {0};
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(catalog->arena, notes,
             (RenameNote){text_equal(cells[0], NOTE_MODEL_RENAMED), cells[1], cells[2],
                          text_integer(cells[3])});
    }
    return notes;
}
