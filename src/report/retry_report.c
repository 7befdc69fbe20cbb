#include "report/retry_report.h"

#include "base/json.h"
#include "base/term.h"
#include "base/text.h"

/* With each source's shards added up. */
static SortedLetterSets by_source(Arena *arena, const SortedLetterSets *sets)
{
    SortedLetterSets sums = {0};
    EACH(i, *sets) {
        const SortedLetters *shard = &sets->items[i];
        if (i == 0 || shard->set.source != sets->items[i - 1].set.source)
            PUSH(arena, sums, (SortedLetters){.set = shard->set});
        SortedLetters *sum = &sums.items[sums.count - 1];
        sum->messages += shard->messages;
        sum->decodable_messages += shard->decodable_messages;
        EACH(j, shard->reasons)
            strings_add_once(arena, &sum->reasons, shard->reasons.items[j]);
    }
    return sums;
}

const char *retry_text(Arena *arena, const SortedLetterSets *sets, bool is_done)
{
    SortedLetterSets sums = by_source(arena, sets);
    Buf out = {.arena = arena};
    EACH(i, sums) {
        const SortedLetters *sum = &sums.items[i];
        int64_t left = sum->messages - sum->decodable_messages;
        buf_printf(&out, "%s: %s %s", sum->set.source->name,
                   text_counted(arena, (uint64_t)sum->decodable_messages, "message"),
                   is_done ? "landed" : "can now be decoded");
        if (left > 0)
            buf_printf(&out, "; %s still cannot be decoded:", text_grouped(arena, (uint64_t)left));
        buf_byte(&out, '\n');
        EACH(j, sum->reasons)
            buf_printf(&out, "  %s\n", text_replace(arena, sum->reasons.items[j], "\n", " "));
    }
    return sums.count > 0 ? term_printable(arena, buf_text(&out))
                          : "No source has messages that it could not decode.\n";
}

json_t *retry_json(Arena *arena, const SortedLetterSets *sets)
{
    SortedLetterSets sums = by_source(arena, sets);
    json_t *sources = json_array();
    EACH(i, sums) {
        const SortedLetters *sum = &sums.items[i];
        json_array_append_new(
            sources, JSON_OBJECT({"name", json_text(sum->set.source->name)},
                                 {"landed", json_integer(sum->decodable_messages)},
                                 {"left", json_integer(sum->messages - sum->decodable_messages)},
                                 {"reasons", json_strings(&sum->reasons)}));
    }
    return JSON_OBJECT({"sources", sources});
}
