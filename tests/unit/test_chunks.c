#include "test.h"

#include "base/text.h"
#include "workflow/chunks.h"

/* Each as its parts and its first offset. */
static const char *chunks_text(Arena *arena, const char *listing, int64_t most_rows)
{
    Chunks chunks = chunks_of(arena, listing, most_rows);
    Buf out = {.arena = arena};
    EACH(i, chunks) {
        EACH(j, chunks.items[i].parts)
            buf_add(&out, chunks.items[i].parts.items[j]);
        buf_printf(&out, "@%d ", (int)chunks.items[i].first);
    }
    return buf_text(&out);
}

TEST(small_parts_share_a_chunk_and_a_large_one_is_split)
{
    EXPECT_TEXT(chunks_text(t->arena, "", 10), "");
    EXPECT_TEXT(chunks_text(t->arena, "a:4 b:6 c:1", 10), "ab@0 c@0 ");
    EXPECT_TEXT(chunks_text(t->arena, "a:10 b:10", 10), "a@0 b@0 ");
    EXPECT_TEXT(chunks_text(t->arena, "a:1 b:21 c:1 d:1", 10), "a@0 b@0 b@10 b@20 cd@0 ");
}

TEST(the_ranges_of_a_part_leave_no_gap_and_the_last_has_no_end)
{
    Chunks chunks = chunks_of(t->arena, "a:25", 10);
    assert_int_equal(chunks.count, 3);
    assert_int_equal(chunks.items[0].last + 1, chunks.items[1].first);
    assert_int_equal(chunks.items[1].last + 1, chunks.items[2].first);
    assert_true(chunks.items[2].last == INT64_MAX);
    assert_int_equal(chunks.items[2].rows, 5);
}
