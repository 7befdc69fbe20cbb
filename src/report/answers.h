/* answers.h: two answers to one query, side by side. */
#pragma once

#include "base/arena.h"

#define ANSWER_FORMAT "TabSeparatedWithNames"

enum { ANSWER_ROW_LIMIT = 10 * 1000 };

typedef struct {
    const char *title;
    const char *body; /* in ANSWER_FORMAT, or NULL if there is no answer */
} QueryAnswer;

/* Marks the rows that only one has, by the columns that both have and in any order. Rows beyond the
 * limit are left out, which it says. If the two are wider than `width`, one stands above the other.
 */
const char *answers_text(Arena *arena, const QueryAnswer *before, const QueryAnswer *after,
                         size_t width);
