/* dates.h: times and durations as text. Nothing here reads a clock. */
#pragma once

#include "base/arena.h"

/* "12 ms", "1.4 s", "3 min 20 s". */
char *duration_text(Arena *arena, int64_t milliseconds);

/* In the largest unit that is exact, as a project writes it: "90s", "2h", "7d". */
char *period_text(Arena *arena, int64_t seconds);

/* Milliseconds since 1970, in UTC: "2031-03-09 14:05:00.000" and "20310309T140500Z". */
char *utc_text(Arena *arena, int64_t milliseconds);

char *utc_stamp(Arena *arena, int64_t milliseconds);
