#include "workflow/chunks.h"

#include "base/text.h"

#include <inttypes.h>

/* Their names travel in a URL. */
enum { MOST_PARTS = 200 };

Sql chunks_listing_query(Arena *arena, Sql table)
{
    return SQL_FORMAT(
        arena,
        "SELECT 0, arrayStringConcat(arraySort(\n"
        "  part -> toInt64OrZero(splitByChar('_', part)[2]), groupArray(_stb_part)), ' ')\n"
        "FROM (SELECT concat(_part, ':', toString(count())) AS _stb_part FROM ? GROUP BY _part)",
        table);
}

/* The last range has no end, since rows that are marked as deleted have offsets and are not
 * counted. */
static void add_ranges(Arena *arena, Chunks *chunks, const char *part, int64_t rows,
                       int64_t most_rows)
{
    Strings parts = {0};
    PUSH(arena, parts, part);
    for (int64_t first = 0; first < rows; first += most_rows) {
        bool is_last = rows - first <= most_rows;
        PUSH(arena, *chunks,
             (Chunk){parts, first, is_last ? INT64_MAX : first + most_rows - 1,
                     is_last ? rows - first : most_rows});
    }
}

static bool has_room(const Chunk *chunk, int64_t rows, int64_t most_rows)
{
    return chunk->first == 0 && chunk->rows + rows <= most_rows && chunk->parts.count < MOST_PARTS;
}

Chunks chunks_of(Arena *arena, const char *listing, int64_t most_rows)
{
    Chunks chunks = {0};
    Strings words = text_split(arena, listing, " :");
    for (size_t i = 0; i + 1 < words.count; i += 2) {
        int64_t rows = text_integer(words.items[i + 1]);
        Chunk *last = chunks.items ? &chunks.items[chunks.count - 1] : NULL;
        if (!last || !has_room(last, rows, most_rows)) {
            add_ranges(arena, &chunks, words.items[i], rows, most_rows);
            continue;
        }
        PUSH(arena, last->parts, words.items[i]);
        last->rows += rows;
    }
    return chunks;
}

void chunk_add_parameters(Arena *arena, const Chunks *chunks, size_t number, Settings *settings)
{
    const Chunk *chunk = &chunks->items[number];
    Sql parts = SQL_FORMAT(arena, "[?]", sql_texts(arena, &chunk->parts));
    PUSH(arena, *settings, (Setting){"param_chunk_parts", sql_text(parts)});
    PUSH(arena, *settings,
         (Setting){"param_chunk_first", text_format(arena, "%" PRId64, chunk->first)});
    PUSH(arena, *settings,
         (Setting){"param_chunk_last", text_format(arena, "%" PRId64, chunk->last)});
    PUSH(arena, *settings, (Setting){"param_chunk_number", text_format(arena, "%zu", number)});
}
