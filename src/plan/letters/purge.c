#include "plan/letters/purge.h"

#include "base/text.h"
#include "plan/letters/letter_selection.h"

#define STAMP "toUnixTimestamp64Milli(quarantined_at)"

enum { RECENT_MS = 120 * 1000, MOST_STAMPS = 8000 };

void add_letter_deletion(Workflow *workflow, const Catalog *catalog, Phase phase, const char *verb,
                         Sql condition)
{
    static Setting awaited = {"mutations_sync", "1"};
    Statement deletion =
        statement_new(workflow, phase, verb, "letters",
                      SQL_FORMAT(workflow->arena, "ALTER TABLE ? DELETE WHERE ?",
                                 metadata_table(catalog, DEAD_LETTERS_TABLE), condition));
    deletion.step.doing = "delete the dead letters";
    deletion.settings = (Settings){&awaited, 1, 1};
    deletion.nodes = NODES_ONE_PER_SHARD;
    deletion.is_long = true;
    workflow_add(workflow, deletion);
}

Sql purge_stamps_sql(const Catalog *catalog, const Strings *owners)
{
    Arena *arena = catalog->arena;
    return SQL_FORMAT(arena,
                      "SELECT DISTINCT " STAMP " AS stamp FROM ?\n"
                      "WHERE ? AND stamp > ? ORDER BY stamp LIMIT ?",
                      relation_everywhere(arena, catalog_metadata(catalog, DEAD_LETTERS_TABLE)),
                      letters_of(arena, owners), NUMBER(catalog->now - RECENT_MS),
                      NUMBER(MOST_STAMPS));
}

Sql purge_condition(const Catalog *catalog, const Strings *owners, const Strings *stamps)
{
    SqlBuf out = {.arena = catalog->arena};
    SQL(&out, "? AND (" STAMP " <= ?", letters_of(out.arena, owners),
        NUMBER(catalog->now - RECENT_MS));
    EACH(i, *stamps)
        SQL(&out, "??", i == 0 ? LITERAL("\n  OR " STAMP " IN (") : LITERAL(", "),
            NUMBER(text_integer(stamps->items[i])));
    SQL(&out, "?)", LITERAL_IF(stamps->count > 0, ")"));
    return sql_built(&out);
}
