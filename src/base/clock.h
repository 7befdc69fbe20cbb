/* clock.h: this machine's clock, for timeouts and durations. Anything stored or compared with
 * data uses the warehouse's clock instead. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Milliseconds since some fixed moment; never goes back, and goes on while the machine sleeps. */
int64_t clock_ms(void);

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
