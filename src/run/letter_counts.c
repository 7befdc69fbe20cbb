#include "run/letter_counts.h"

#include "base/json.h"
#include "base/text.h"
#include "run/dead_letters.h"
#include "sql/quote.h"

#include <inttypes.h>

LetterCounts letter_counts_read(Client *client, const Plan *plan, int64_t recent_ms)
{
    Arena *arena = plan->arena;
    LetterCounts counts = {0};
    Strings names = {0};
    EACH(i, plan->entries) {
        if (plan->entries.items[i]->model->quarantine)
            PUSH(arena, names, plan->entries.items[i]->model->name);
    }
    EACH(i, plan->feeds) {
        if (plan->feeds.items[i]->has_inbox)
            PUSH(arena, names, plan->feeds.items[i]->source->name);
    }
    if (names.count == 0)
        return counts;
    const char *table = dead_letters_everywhere(client, arena, plan->snapshot->prefixes);
    Reply reply = client_read(
        client, arena,
        SQL_FORMAT(arena,
                   "SELECT model_name, count(),"
                   " countIf(quarantined_at >= now64(3) - toIntervalMillisecond(?))\n"
                   "FROM ?.? WHERE model_name IN (?) GROUP BY model_name ORDER BY model_name",
                   RAW(text_format(arena, "%" PRId64, recent_ms)), NAME(plan->snapshot->database),
                   NAME(table), RAW(sql_list(arena, SQL_TEXT, &names))));
    Rows rows = reply.failure ? (Rows){0} : reply_rows(arena, &reply);
    EACH(i, rows) {
        const char **cells = rows.items[i].items;
        PUSH(arena, counts,
             (LetterCount){cells[0], cell_integer(cells[1]), cell_integer(cells[2]), table});
    }
    return counts;
}

json_t *letter_counts_json(const LetterCounts *counts)
{
    json_t *list = json_array();
    EACH(i, *counts) {
        const LetterCount *count = &counts->items[i];
        json_array_append_new(list, json_pack("{s:o, s:I, s:I}", "model", json_text(count->model),
                                              "rows", (json_int_t)count->rows, "new_rows",
                                              (json_int_t)count->new_rows));
    }
    return list;
}

const char *letter_count_text(Arena *arena, const LetterCount *count)
{
    const char *news = count->new_rows == count->rows ? "from this build"
                       : count->new_rows == 0
                           ? "from before this build"
                           : text_format(arena, "%s of them from this build",
                                         text_grouped(arena, (uint64_t)count->new_rows));
    return text_format(arena, "Quarantined: %s of %s, %s. See the table %s.",
                       text_counted(arena, (uint64_t)count->rows, "row"), count->model, news,
                       count->table);
}
