/* clock.h: this machine's clock, for timeouts and durations. Anything stored or compared with
 * data uses the warehouse's clock instead. */
#pragma once

#include "base/arena.h"

/* Milliseconds since some fixed moment; never goes back, and goes on while the machine sleeps. */
int64_t clock_ms(void);

/* "12 ms", "1.4 s", "3 min 20 s". */
char *clock_duration_text(Arena *arena, int64_t milliseconds);

/* In the largest unit that is exact, as a project writes it: "90s", "2h", "7d". */
char *clock_period_text(Arena *arena, int64_t seconds);

/* Milliseconds since 1970, in UTC: "2031-03-09 14:05:00.000" and "20310309T140500Z". */
char *clock_utc_text(Arena *arena, int64_t milliseconds);
char *clock_utc_stamp(Arena *arena, int64_t milliseconds);

/* Paces a loop that waits for a condition:
 *
 *     for (Poll poll = poll_start(5000); !is_ready();)
 *         if (!poll_again(&poll))
 *             return timed_out();
 */
typedef struct {
    int64_t deadline_ms, pause_ms;
} Poll;

Poll poll_start(int64_t timeout_ms);

/* Pauses, a little longer each time, and returns true; or returns false once the time is up. */
bool poll_again(Poll *poll);
