#include "base/clock.h"

#include "base/platform.h"

#include <inttypes.h>
#include <time.h>

enum { FIRST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 50 };

int64_t clock_ms(void)
{
    struct timespec now = platform_uptime();
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

Poll poll_start(int64_t timeout_ms)
{
    return (Poll){clock_ms() + timeout_ms, FIRST_PAUSE_MS};
}

bool poll_again(Poll *poll)
{
    if (clock_ms() >= poll->deadline_ms)
        return false;
    nanosleep(&(struct timespec){.tv_nsec = poll->pause_ms * 1000000}, NULL);
    poll->pause_ms += poll->pause_ms / 2;
    if (poll->pause_ms > LONGEST_PAUSE_MS)
        poll->pause_ms = LONGEST_PAUSE_MS;
    return true;
}
