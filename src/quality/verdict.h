/* verdict.h: showing how a test or an audit came out. */
#pragma once

#include "state/check_result.h"

/* Appends "PASS ", "FAIL " and so on, all of one width. */
void verdict_paint(Buf *out, bool colour, Verdict verdict);

/* "3 passed, 1 failed", given how many there are of each verdict. */
const char *verdict_tally(Arena *arena, const size_t counts[VERDICT_KINDS]);

/* Whether values of the type are shown between quotes. */
bool verdict_is_text_type(Arena *arena, const char *type);
