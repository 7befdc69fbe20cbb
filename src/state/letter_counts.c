#include "state/letter_counts.h"

#include "base/text.h"
#include "sql/quote.h"
#include "state/dead_letters.h"

LetterCounts letter_counts_read(Client *client, const Plan *plan, int64_t recent_ms)
{
    Arena *arena = plan->arena;
    LetterCounts counts = {0};
    Strings names = {0};
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->model->quarantine)
            PUSH(arena, names, plan->entries.items[i]->model->name);
    }
    EACH(i, plan->sources) {
        if (plan->sources.items[i]->has_inbox)
            PUSH(arena, names, plan->sources.items[i]->source->name);
    }
    if (names.count == 0)
        return counts;
    const char *table = dead_letters_everywhere(client, arena, plan->catalog->prefixes);
    Reply reply = client_read(
        client, arena,
        SQL_FORMAT(arena,
                   "SELECT model_name, count(),"
                   " countIf(quarantined_at >= now64(3) - toIntervalMillisecond(?))\n"
                   "FROM ?.? WHERE model_name IN (?) GROUP BY model_name ORDER BY model_name",
                   NUMBER(recent_ms), NAME(plan->catalog->database), NAME(table),
                   sql_texts(arena, &names)));
    Rows rows = reply.failure ? (Rows){0} : reply_rows(arena, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(arena, counts,
             (LetterCount){cells[0], text_integer(cells[1]), text_integer(cells[2]), table});
    }
    return counts;
}
